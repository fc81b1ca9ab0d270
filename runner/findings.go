package runner

import (
	"slices"
	"strconv"
	"strings"

	"seconder/artifacts"
)

// carryOver returns the findings of one round as the next begins with them.
func carryOver(findings []artifacts.Finding) []artifacts.Finding {
	findings = slices.Clone(findings)
	for i := range findings {
		if findings[i].State == artifacts.New {
			findings[i].State = artifacts.Open
		}
	}
	return findings
}

func unresolved(findings []artifacts.Finding) []artifacts.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f artifacts.Finding) bool { return f.State == artifacts.Resolved })
}

// lastNumber is the highest n of the ids F<n>.
func lastNumber(findings []artifacts.Finding) (last int) {
	for _, f := range findings {
		if n, err := strconv.Atoi(strings.TrimPrefix(f.ID, "F")); err == nil {
			last = max(last, n)
		}
	}
	return last
}

func findingID(n int) string { return "F" + strconv.Itoa(n) }

// mergeFindings brings the findings of earlier rounds up to date. One is
// resolved only if a model was asked about it, answered, and left it out. New
// ones are numbered here, since the models do not know of each other.
func mergeFindings(earlier []artifacts.Finding, questions []*question) []artifacts.Finding {
	merged := slices.Clone(earlier)
	place := map[string]int{}
	for i, f := range merged {
		place[f.ID] = i
	}
	last := lastNumber(earlier)
	for _, q := range questions {
		if q.err != nil {
			continue
		}
		asked := map[string]bool{}
		for _, f := range q.prompt.Earlier {
			asked[f.ID] = true
			if q.verdict.Word != artifacts.Blocked { // A model that could not judge has not seen it fixed.
				merged[place[f.ID]].State = artifacts.Resolved
			}
		}
		for _, f := range q.verdict.Findings {
			f.Model = q.model.Name
			if asked[f.ID] {
				f.State, asked[f.ID] = artifacts.Open, false
				merged[place[f.ID]] = f
				continue
			}
			last++
			f.ID, f.State = findingID(last), artifacts.New
			merged = append(merged, f)
		}
	}
	return merged
}

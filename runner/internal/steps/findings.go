package steps

import (
	"slices"
	"strconv"
	"strings"

	"seconder/artifacts"
)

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
func mergeFindings(earlier []artifacts.Finding, answers []answer) []artifacts.Finding {
	merged := slices.Clone(earlier)
	place := map[string]int{}
	for i, f := range merged {
		place[f.ID] = i
	}
	last := lastNumber(earlier)
	for _, a := range answers {
		if a.err != nil {
			continue
		}
		asked := map[string]bool{}
		for _, f := range a.review.Earlier {
			asked[f.ID] = true
			if a.verdict.Word != artifacts.Blocked { // A model that gave up has not seen it fixed.
				merged[place[f.ID]].State = artifacts.Resolved
			}
		}
		for _, f := range a.verdict.Findings {
			f.Model = a.Agent.Model().Name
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

package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"seconder/artifacts"
)

// fact is a row of the table that says how a result came about.
type fact struct {
	name, value string
	tone        tone
}

func (f fact) blank() bool { return f.value == "" }

func factsOf(r *artifacts.Record) []fact {
	facts := slices.Concat([]fact{{"Repository", dotted(r.Repository, revision(r.Subject)), normal}}, modelFacts(r), fallbackFacts(r), []fact{
		coverageFact(r.Coverage),
		{"Fails on", string(r.FailOn), normal},
		{"Only", strings.Join(r.Paths, ", "), normal},
	}, buildFacts(r), []fact{
		containmentFact(r),
		{"Approval", r.Approval, normal},
		{"Usage", spent(r), normal},
		{"Run", runName(r), normal},
		falseStartFact(r),
		{"Artifacts", r.Artifacts, normal},
	})
	return slices.DeleteFunc(facts, fact.blank)
}

// revision names the branch and the commit that a run was made on: "main@1a2b3c4".
func revision(s artifacts.Subject) string { return joined("@", s.Branch, fmt.Sprintf("%.7s", s.Head)) }

// modelFacts says what each model answered, if more than one had a part in the run.
func modelFacts(r *artifacts.Record) (facts []fact) {
	name := "Model"
	switch {
	case r.Role == artifacts.Builder:
		facts, name = []fact{{name, r.Model, normal}}, "Inspector"
	case len(r.Reviews) < 2:
		return []fact{{name, r.Model, normal}}
	}
	for _, review := range r.Reviews {
		if review.Verdict == "" {
			facts = append(facts, fact{name, review.Model + ": no verdict: " + review.Error, bad})
		} else {
			facts = append(facts, fact{name, review.Model + ": " + string(review.Verdict), normal})
		}
	}
	return facts
}

func fallbackFacts(r *artifacts.Record) (facts []fact) {
	for _, f := range r.Fallbacks {
		text := fmt.Sprintf("%s took over from %s as %s: %s", f.To, f.From, f.Agent, f.Cause)
		if r.Round > 1 {
			text = fmt.Sprintf("in round %d, %s", f.Round, text)
		}
		facts = append(facts, fact{"Fallback", text, normal})
	}
	return facts
}

func coverageFact(c *artifacts.Coverage) fact {
	if c == nil {
		return fact{}
	}
	f := fact{"Coverage", fmt.Sprintf("%d of %s shown whole", c.Shown-len(c.Condensed), Count(c.Changed, "changed file")), normal}
	if len(c.Condensed) > 0 {
		f.value += fmt.Sprintf(", %d condensed", len(c.Condensed))
	}
	if len(c.Named) > 0 {
		f.value += fmt.Sprintf(", %d by name only", len(c.Named))
	}
	if len(c.Missing) > 0 {
		f.value, f.tone = fmt.Sprintf("%s, %d missing", f.value, len(c.Missing)), bad
	}
	return f
}

func containmentFact(r *artifacts.Record) fact {
	switch {
	case r.Role != artifacts.Builder: // the others write nothing, at any level
		return fact{}
	case r.Containment == "none":
		return fact{"Containment", "none: commands ran without a sandbox", warn}
	}
	return fact{"Containment", r.Containment, normal}
}

func falseStartFact(r *artifacts.Record) fact {
	round, ok := r.FalseStart()
	if !ok {
		return fact{}
	}
	why, _, _ := strings.Cut(round.Error, "\n")
	return fact{fmt.Sprint("Round ", round.Round), "did not start: " + why, warn}
}

func runName(r *artifacts.Record) string {
	if r.Round > 1 {
		return fmt.Sprintf("%s, round %d", r.ID, r.Round)
	}
	return r.ID
}

func spent(r *artifacts.Record) string {
	text := consumed(r.Usage, r.Refusals)
	// Between rounds a run waits for its user, so only a single round has a duration.
	if text != "" && r.Round <= 1 && !r.Started.IsZero() && r.Ended.After(r.Started) {
		return dotted(clock(r.Ended.Sub(r.Started)), text)
	}
	return text
}

// listing is a titled list of paths or sentences.
type listing struct {
	name  string
	tone  tone
	items []string
}

func listingsOf(r *artifacts.Record, all findings) []listing {
	coverage, proof := cmp.Or(r.Coverage, &artifacts.Coverage{}), cmp.Or(r.Proof, &artifacts.Proof{})
	changed := listing{"Changed by the patch", strong, FileLines(r.Changes)}
	if r.Applied {
		changed.name += ", which is applied"
	}
	if len(r.Changes) == 0 { // Format 1 has only the paths.
		changed.items = r.Files
	}
	missing := listing{"Did not reach the model whole", bad, coverage.Missing}
	if r.Status != artifacts.Finished { // They may have been sent, and got no answer.
		missing.name = "Not inspected to the end"
	}
	return slices.DeleteFunc([]listing{
		{"Dismissed", warn, all.closedIn(artifacts.Dismissed)},
		{"Withdrawn", strong, all.closedIn(artifacts.Withdrawn)},
		{"Resolved", strong, all.closedIn(artifacts.Resolved)},
		{"Limitations", strong, r.Limitations},
		missing,
		{"Shown with a line for each package", strong, coverage.Condensed},
		{"Shown by name only", strong, coverage.Named},
		{"Tests", strong, proof.Tests},
		changed,
	}, func(l listing) bool { return len(l.items) == 0 })
}

// head returns the first items, and a last one that counts the rest.
func (l listing) head(limit int) []string {
	if len(l.items) <= limit {
		return l.items
	}
	return append(slices.Clone(l.items[:limit]), fmt.Sprintf("… and %d more (--format json has all)", len(l.items)-limit))
}

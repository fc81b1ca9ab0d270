package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"seconder/artifacts"
)

// fact is a row of the table that says how a result came about.
type fact struct {
	name, value string
	tone        tone
}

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
	return slices.DeleteFunc(facts, func(f fact) bool { return f.value == "" })
}

// revision names the branch and the commit that a run was made on: "main@1a2b3c4".
func revision(s artifacts.Subject) string { return joined("@", s.Branch, fmt.Sprintf("%.7s", s.Head)) }

// modelFacts says what each model answered, if more than one had a part in the run.
func modelFacts(r *artifacts.Record) []fact {
	var facts []fact
	name := "Model"
	if r.Role == artifacts.Builder || len(r.Reviews) < 2 {
		facts, name = append(facts, fact{name, r.Model, normal}), "Inspector"
	}
	if r.Role != artifacts.Builder && len(r.Reviews) < 2 {
		return facts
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

// consumed puts what matters most first, since a narrow terminal cuts off the end.
func consumed(u artifacts.Usage, refusals int) string {
	refused := ""
	if refusals > 0 {
		refused = Count(refusals, "refusal")
	}
	if u == (artifacts.Usage{}) {
		return refused
	}
	return dotted(Count(u.Steps, "step"), dollars(u.Cost), refused, tokens(u.Tokens))
}

// listing is a titled list of paths or sentences.
type listing struct {
	name  string
	tone  tone
	items []string
}

func listingsOf(r *artifacts.Record, all findings) []listing {
	lists := append(all.closedListings(), listing{"Limitations", strong, r.Limitations})
	if c := r.Coverage; c != nil {
		lists = append(lists, listing{"Did not reach the model whole", bad, c.Missing}, listing{"Shown with a line for each package", strong, c.Condensed},
			listing{"Shown by name only", strong, c.Named})
	}
	if r.Proof != nil {
		lists = append(lists, listing{"Tests", strong, r.Proof.Tests})
	}
	changed := "Changed by the patch"
	if r.Applied {
		changed += ", which is applied"
	}
	lists = append(lists, listing{changed, strong, FileLines(r.Changes)})
	if len(r.Changes) == 0 { // Format 1 has only the paths.
		lists[len(lists)-1].items = r.Files
	}
	return slices.DeleteFunc(lists, func(l listing) bool { return len(l.items) == 0 })
}

// head returns the first items, and a last one that counts the rest.
func (l listing) head(limit int) []string {
	if len(l.items) <= limit {
		return l.items
	}
	return append(slices.Clone(l.items[:limit]), fmt.Sprintf("… and %d more (--format json has all)", len(l.items)-limit))
}

// joined leaves out the parts that are empty.
func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

func dotted(parts ...string) string { return joined(" · ", parts...) }

// Count writes a number with its noun: "1 file", "2 files".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

func tokens(n int) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%.1fM tokens", float64(n)/1e6)
	case n >= 1e3:
		return fmt.Sprintf("%.1fk tokens", float64(n)/1e3)
	}
	return Count(n, "token")
}

func dollars(cost float64) string {
	if cost > 0 && cost < 0.01 {
		return fmt.Sprintf("$%.4f", cost)
	}
	return fmt.Sprintf("$%.2f", cost)
}

func clock(d time.Duration) string {
	seconds := int(max(0, d).Seconds())
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}

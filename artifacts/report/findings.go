package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"seconder/artifacts"
)

// place is where a Finding points. It is zero for a finding about the whole subject.
type place struct {
	path   string
	line   int
	inPlan bool
}

func placeOf(f artifacts.Finding) place { return place{f.Path, max(0, f.Line), f.InPlan} }

func (p place) String() string {
	if p.path == "" || p.line == 0 {
		return p.path
	}
	return p.path + ":" + strconv.Itoa(p.line)
}

// local says whether p names a file of the repository, which a code host could show.
func (p place) local() bool { return p.path != "-" && filepath.IsLocal(p.path) }

// key is p as a source knows it: a run has one plan, whatever it is called.
func (p place) key() place {
	if p.inPlan {
		p.path = ""
	}
	return p
}

// findings are those of a Record, in the order in which every view shows them.
type findings struct {
	standing []artifacts.Finding   // the reproduced first, then the gravest
	groups   [][]artifacts.Finding // the same, with those at one place together
	closed   []artifacts.Finding   // resolved, withdrawn or dismissed
	states   bool                  // there was an earlier round, so "new" and "open" mean something
	models   bool                  // several models were asked
}

func findingsOf(r *artifacts.Record) findings {
	all := findings{states: r.Round > 1, models: len(r.Reviews) > 1}
	sorted := slices.SortedStableFunc(slices.Values(r.Findings), func(a, b artifacts.Finding) int {
		return cmp.Or(artifacts.ReproducedFirst(a, b), cmp.Compare(gradeOf(a.Severity).rank, gradeOf(b.Severity).rank))
	})
	groupAt := map[place]int{}
	for _, f := range sorted {
		all.models = all.models || f.Model != sorted[0].Model || slices.ContainsFunc(f.SeenBy, func(reader string) bool { return reader != f.Model })
		all.states = all.states || f.Origin != ""
		if !f.Stands() {
			all.closed = append(all.closed, f)
			continue
		}
		all.standing = append(all.standing, f)
		if i, seen := groupAt[placeOf(f)]; seen && f.Path != "" {
			all.groups[i] = append(all.groups[i], f)
		} else {
			groupAt[placeOf(f)] = len(all.groups)
			all.groups = append(all.groups, []artifacts.Finding{f})
		}
	}
	return all
}

// tally counts the findings: "2 high, 1 low, 3 resolved".
func (all findings) tally() string {
	counts := map[string]int{}
	for _, f := range all.standing {
		counts[string(f.Severity)]++
	}
	for _, f := range all.closed {
		counts[string(f.State)]++
	}
	var parts []string
	for _, kind := range []string{"high", "medium", "low", "dismissed", "withdrawn", "resolved"} {
		if counts[kind] > 0 {
			parts = append(parts, fmt.Sprint(counts[kind], " ", kind))
		}
	}
	return strings.Join(parts, ", ")
}

// closedIn lists the findings that were closed in one way.
func (all findings) closedIn(state artifacts.State) (lines []string) {
	for _, f := range all.closed {
		if f.State == state {
			lines = append(lines, dotted(all.label(f), placeOf(f).String(), f.Title, dismissal(f)))
		}
	}
	return lines
}

func dismissal(f artifacts.Finding) string {
	if f.Dismissal == nil {
		return ""
	}
	return "overruled by the user: " + f.Dismissal.Why
}

// label identifies f: its id, and where they tell the reader something, its state and its model.
func (all findings) label(f artifacts.Finding) string {
	parts := []string{f.ID}
	if all.states && f.Stands() {
		parts = append(parts, string(f.State))
	}
	if f.Reproduction != nil {
		parts = append(parts, string(f.Reproduction.Result))
	}
	if run, _, inherited := strings.Cut(f.Origin, "/"); inherited {
		parts = append(parts, "from run "+run)
	}
	if all.models {
		parts = append(parts, cmp.Or(strings.Join(f.SeenBy, ", "), f.Model))
	}
	return dotted(parts...)
}

// grade is what a severity is in each view.
type grade struct {
	rank          int
	tone          tone
	github, sarif string
}

func gradeOf(severity artifacts.Severity) grade {
	switch severity {
	case artifacts.Low:
		return grade{2, note, "notice", "note"}
	case artifacts.Medium:
		return grade{1, warn, "warning", "warning"}
	}
	return grade{0, bad, "error", "error"}
}

const (
	noPlace         = "(no place given)"
	misquoteWarning = "Quote not found: check this finding before you act on it."
)

func misquoted(f artifacts.Finding) bool { return f.Quote != "" && !f.Anchored }

// explanation is the body of f for the views that carry a message and a place.
func explanation(f artifacts.Finding) string {
	var warning, at, fix string
	if misquoted(f) {
		warning = misquoteWarning
	}
	if p := placeOf(f); p.path != "" && !p.local() {
		at = "At " + p.String()
	}
	if f.Recommendation != "" {
		fix = "Fix: " + f.Recommendation
	}
	reproduction, _ := reproductionLine(f)
	parts := []string{warning, at, f.Evidence, fix, reproduction}
	for _, e := range excerptsOf(f, excerptLines/2) {
		parts = append(parts, e.title+":", e.text)
	}
	return joined("\n", parts...)
}

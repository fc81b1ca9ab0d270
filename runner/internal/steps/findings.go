package steps

import (
	"slices"
	"strconv"
	"strings"

	"seconder/artifacts"
)

// nextID returns the first id of the form F<n> that is above all those of the findings.
func nextID(findings []artifacts.Finding) string {
	last := 0
	for _, f := range findings {
		if n, err := strconv.Atoi(strings.TrimPrefix(f.ID, "F")); err == nil {
			last = max(last, n)
		}
	}
	return "F" + strconv.Itoa(last+1)
}

// Adopt adds another run's finding to a list, under its own id if that is free.
func Adopt(findings []artifacts.Finding, f artifacts.Finding) []artifacts.Finding {
	if slices.ContainsFunc(findings, func(own artifacts.Finding) bool { return own.ID == f.ID }) {
		f.ID = nextID(findings)
	}
	return append(findings, f)
}

// mergeFindings brings the earlier findings up to date with a round's answers. It takes their
// union: a finding is closed only if all who were asked about it answered, and none reports it.
func mergeFindings(brief Brief, answers []answer) []artifacts.Finding {
	m := merger{brief: brief, findings: slices.Clone(brief.Findings), reported: map[int]bool{}, byPath: map[string][]int{}}
	m.next, _ = strconv.Atoi(nextID(m.findings)[1:])
	for i, f := range m.findings {
		if !isRunners(f) {
			m.byPath[f.Path] = append(m.byPath[f.Path], i)
		}
	}
	closing := map[string]bool{} // by id
	for _, a := range answers {
		m.add(a)
		for _, f := range a.review.Earlier {
			// A model that gave up has not seen the fault fixed.
			soFar, asked := closing[f.ID]
			closing[f.ID] = (soFar || !asked) && a.err == nil && a.verdict.Word != artifacts.Blocked
		}
	}
	for i, f := range m.findings {
		if closing[f.ID] && !m.reported[i] {
			m.findings[i].State = brief.leftOut(f)
		}
	}
	if !brief.refuted {
		m.addTokens(brief.tokens)
	}
	return m.findings
}

// leftOut is what becomes of an earlier finding that no model reports again.
func (b Brief) leftOut(f artifacts.Finding) artifacts.State {
	switch {
	case HasFailingTest(f) && !slices.Contains(b.passing, f.ID):
		return artifacts.Open
	case b.refuted:
		return artifacts.Withdrawn
	case !slices.Contains(b.Unchanged, f.ID):
		return artifacts.Resolved
	case b.Message != "":
		return artifacts.Withdrawn
	}
	return artifacts.Open // Asking again is no argument.
}

// merger numbers new findings itself, since the models do not know of each other.
type merger struct {
	brief    Brief
	findings []artifacts.Finding
	byPath   map[string][]int // indexes of findings
	reported map[int]bool     // in this round
	next     int
}

func (m *merger) newID() string {
	m.next++
	return "F" + strconv.Itoa(m.next-1)
}

func (m *merger) add(a answer) {
	a.verdict.MarkDecisive()
	taken := map[int]bool{} // Two findings of one answer are two faults.
	for _, f := range a.verdict.Findings {
		f.Model, f.SeenBy, f.State = a.model, []string{a.reader()}, artifacts.New
		i, known := m.find(f, a, taken)
		switch {
		case !known:
			f.ID = m.newID()
			m.findings, m.byPath[f.Path] = append(m.findings, m.dismissedAgain(f)), append(m.byPath[f.Path], i)
		case m.findings[i].State == artifacts.Dismissed:
		case m.findings[i].State == artifacts.Open && !m.reported[i] && m.brief.leftOut(m.findings[i]) != artifacts.Open:
			if m.brief.leftOut(m.findings[i]) == artifacts.Withdrawn { // A reproduction holds for the subject that it was run on.
				f.Reproduction = m.findings[i].Reproduction
			}
			m.findings[i] = restated(m.findings[i], f)
		default:
			m.findings[i] = combined(m.findings[i], f)
		}
		taken[i], m.reported[i] = true, true
	}
}

// find returns the index of the finding that f reports again, or else the index that a new one gets.
func (m *merger) find(f artifacts.Finding, a answer, taken map[int]bool) (index int, known bool) {
	hasID := func(other artifacts.Finding) bool { return other.ID == f.ID }
	// An id is taken at its word only from a model that may close the finding anyway.
	if m.brief.leftOut(f) != artifacts.Open && slices.ContainsFunc(a.review.Earlier, hasID) {
		if i := slices.IndexFunc(m.findings, hasID); !taken[i] {
			return i, true
		}
	}
	for _, i := range m.byPath[f.Path] {
		old := m.findings[i]
		if !taken[i] && sameFault(old, f) && (old.Stands() || old.Dismissal != nil && m.dismissedAgain(f).Dismissal != nil) {
			return i, true
		}
	}
	return len(m.findings), false
}

// dismissedAgain returns a finding as dismissed if the user has overruled the same one, at that severity or a graver.
func (m *merger) dismissedAgain(f artifacts.Finding) artifacts.Finding {
	for _, old := range m.brief.Dismissed {
		if old.Severity.AtLeast(f.Severity) && sameFault(old, f) {
			f.State, f.Dismissal, f.Origin = artifacts.Dismissed, old.Dismissal, old.Origin
			break
		}
	}
	return f
}

// restated is an earlier finding in the words of the model that was asked about it.
func restated(old, f artifacts.Finding) artifacts.Finding {
	f.ID, f.State, f.Origin = old.ID, artifacts.Open, old.Origin
	return f
}

// combined is a finding that one more reader has reported. It gets the graver severity, and
// keeps the other's title too, so that nothing is lost if they are two faults after all.
func combined(old, f artifacts.Finding) artifacts.Finding {
	if !strings.Contains(old.Title+old.Evidence, f.Title) {
		old.Evidence = strings.TrimSpace(old.Evidence + "\nAlso reported as: " + f.Title)
	}
	if f.Severity.AtLeast(old.Severity) {
		old.Severity = f.Severity
	}
	old.Decisive, old.SeenBy = old.Decisive || f.Decisive, appendNew(slices.Clone(old.SeenBy), f.SeenBy...)
	return old
}

package artifacts

import (
	"slices"
	"time"
)

// Severity says how much a Finding matters.
type Severity string

// The severities.
const (
	High   Severity = "high"
	Medium Severity = "medium"
	Low    Severity = "low"
)

// AtLeast reports whether s is as grave as other, or graver.
func (s Severity) AtLeast(other Severity) bool {
	order := []Severity{High, Medium, Low}
	return slices.Index(order, s) <= slices.Index(order, other)
}

// State says what became of a Finding.
type State string

// The states. A finding that is New or Open stands.
const (
	New       State = "new"
	Open      State = "open"
	Resolved  State = "resolved"  // the subject changed, and the model no longer finds it
	Withdrawn State = "withdrawn" // the model took it back, though the subject is unchanged
	Dismissed State = "dismissed" // the user overruled it
)

// Finding is one fault that a model, or the runner itself, has found.
type Finding struct {
	ID             string   `json:"id"`
	Severity       Severity `json:"severity"`
	Title          string   `json:"title"`
	Evidence       string   `json:"evidence"`
	Recommendation string   `json:"recommendation"`
	Path           string   `json:"path,omitempty"`
	Line           int      `json:"line,omitempty"`
	Quote          string   `json:"quote,omitempty"`

	// The runner sets the rest.
	Anchored     bool          `json:"anchored"`          // the quote is at that place; false too if there is no quote
	InPlan       bool          `json:"in_plan,omitempty"` // Path and Line point into the plan, not the repository
	State        State         `json:"state"`
	Model        string        `json:"model"`              // the first to report it
	SeenBy       []string      `json:"seen_by,omitempty"`  // every model that did, with its reading if it had several
	Decisive     bool          `json:"decisive,omitempty"` // it is low, but its model asked for a revision over nothing graver
	Origin       string        `json:"origin,omitempty"`   // RUN/ID, if it was taken over from another run
	Dismissal    *Dismissal    `json:"dismissal,omitempty"`
	Reproduction *Reproduction `json:"reproduction,omitempty"`
}

// Dismissal is the user's decision to overrule a Finding.
type Dismissal struct {
	Why  string    `json:"why"`
	Time time.Time `json:"time"`
}

// Stands reports whether the finding has yet to be dealt with.
func (f Finding) Stands() bool {
	return f.State != Resolved && f.State != Withdrawn && f.State != Dismissed
}

// Bars reports whether the finding stands in the way of approval. FailOn is the user's threshold, or "".
func (f Finding) Bars(failOn Severity) bool {
	if failOn == "" {
		return f.Stands() && (f.Decisive || f.Severity.AtLeast(Medium))
	}
	return f.Stands() && f.Severity.AtLeast(failOn)
}

// Identity is the same for a finding of this run and for its copies in other runs.
func (f Finding) Identity(run string) string {
	if f.Origin != "" {
		return f.Origin
	}
	return run + "/" + f.ID
}

// Standing returns the findings that have yet to be dealt with.
func Standing(findings []Finding) []Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return !f.Stands() })
}

// CarriedOver returns the findings of one round as the next begins with them.
func CarriedOver(findings []Finding) []Finding {
	findings = slices.Clone(findings)
	for i := range findings {
		if findings[i].State == New {
			findings[i].State = Open
		}
	}
	return findings
}

// MarkDecisive marks the findings of a REVISE that has only low ones, so that they bar approval as it did.
func (v Verdict) MarkDecisive() {
	if v.Word == Revise && !slices.ContainsFunc(v.Findings, func(f Finding) bool { return f.Bars(Medium) }) {
		for i := range v.Findings {
			v.Findings[i].Decisive = v.Findings[i].Stands()
		}
	}
}

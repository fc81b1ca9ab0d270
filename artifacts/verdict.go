package artifacts

import "slices"

// Word is the one-word part of a Verdict.
type Word string

// The words, from the most lenient to the strictest.
const (
	Approved Word = "APPROVED"
	Revise   Word = "REVISE"
	Blocked  Word = "BLOCKED"
)

// Objects reports whether the word withholds approval.
func (w Word) Objects() bool { return w == Revise || w == Blocked }

// Stricter returns the stricter of two words. Any word is stricter than none.
func (w Word) Stricter(other Word) Word {
	if order := []Word{Approved, Revise, Blocked}; slices.Index(order, other) > slices.Index(order, w) {
		return other
	}
	return w
}

// Severity says how much a Finding matters. High and Medium stand in the way of approval.
type Severity string

// The severities.
const (
	High   Severity = "high"
	Medium Severity = "medium"
	Low    Severity = "low"
)

// State says what became of a Finding over the rounds of a run.
type State string

// The states.
const (
	New      State = "new"
	Open     State = "open"
	Resolved State = "resolved"
)

// Verdict is a model's answer.
type Verdict struct {
	Word        Word      `json:"verdict,omitempty"`
	Summary     string    `json:"summary"`
	Limitations []string  `json:"limitations"`
	Findings    []Finding `json:"findings"`
}

// Finding is one thing that a model thinks is wrong.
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
	Anchored bool   `json:"anchored"`          // the quote is at that place; false too if there is no quote
	InPlan   bool   `json:"in_plan,omitempty"` // Path and Line point into the plan, not the repository
	State    State  `json:"state"`
	Model    string `json:"model"`
}

// Stands reports whether the finding has yet to be dealt with.
func (f Finding) Stands() bool { return f.State != Resolved }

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

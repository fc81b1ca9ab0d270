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

// Verdict is a model's answer.
type Verdict struct {
	Word        Word      `json:"verdict,omitempty"`
	Summary     string    `json:"summary"`
	Limitations []string  `json:"limitations"`
	Findings    []Finding `json:"findings"`
}

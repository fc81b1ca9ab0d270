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

// Assessment is the verdicts of one round, taken together. Its Findings are all that the run has had.
type Assessment struct {
	Verdict
	Reviews  []Review  `json:"reviews,omitempty"` // one for each model that was asked for a verdict
	Coverage *Coverage `json:"coverage,omitempty"`
	Related  []Related `json:"related,omitempty"`
	FailOn   Severity  `json:"fail_on,omitempty"` // the user's threshold, if they set one
}

// Related is a file that an inspector was pointed to, as one that the change may have missed.
type Related struct {
	Path string `json:"path"`
	Why  string `json:"why"`
}

// Complete reports whether every question got a verdict, and the whole change was read.
func (a Assessment) Complete() bool {
	unanswered := slices.ContainsFunc(a.Reviews, func(r Review) bool { return r.Error != "" })
	return a.Word != Blocked && !unanswered && (a.Coverage == nil || len(a.Coverage.Missing) == 0)
}

// Barred reports whether a finding stands in the way of approval.
func (a Assessment) Barred() bool {
	return slices.ContainsFunc(a.Findings, func(f Finding) bool { return f.Bars(a.FailOn) })
}

// Objected reports whether a model withheld its approval, whatever has become of its findings.
func (a Assessment) Objected() bool {
	return slices.ContainsFunc(a.Reviews, func(r Review) bool { return r.Verdict != Approved })
}

// Outcome is the word that follows from the findings as they stand.
func (a Assessment) Outcome() Word {
	switch {
	case a.Word == "", a.Word == Blocked:
		return a.Word
	case a.Barred():
		return Revise
	case !a.Complete():
		return Blocked
	}
	return Approved
}

// Review is what one model made of the subject: a verdict, or the reason why there is none.
type Review struct {
	Model   string `json:"model"`
	Verdict Word   `json:"verdict,omitempty"`
	Summary string `json:"summary,omitempty"`
	Error   string `json:"error,omitempty"`
}

// Coverage counts the files of a change that reached the model whole.
type Coverage struct {
	Changed   int      `json:"changed"`
	Shown     int      `json:"shown"`
	Missing   []string `json:"missing"`
	Named     []string `json:"named,omitempty"`     // sent by name only; they do not count against coverage
	Condensed []string `json:"condensed,omitempty"` // lock files among the Shown, of which a line for each package was sent
}

// NothingToShow reports whether the change has only files that are sent by name, such as images.
// It is then BLOCKED without a model's word, and a git hook lets it pass.
func (c *Coverage) NothingToShow() bool {
	return c != nil && c.Changed > 0 && len(c.Named) == c.Changed
}

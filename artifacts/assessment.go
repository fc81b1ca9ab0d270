package artifacts

// Assessment is the verdicts of one round, taken together. Its Findings are all that the run has had.
type Assessment struct {
	Verdict
	Reviews  []Review  `json:"reviews,omitempty"` // one for each model that was asked for a verdict
	Coverage *Coverage `json:"coverage,omitempty"`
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
	Changed int      `json:"changed"`
	Shown   int      `json:"shown"`
	Missing []string `json:"missing"`
	Named   []string `json:"named,omitempty"` // sent by name only; they do not count against coverage
}

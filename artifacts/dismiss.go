package artifacts

import "slices"

// Overruled is a Dismissal as a Header keeps it, since the round of its findings cannot change.
type Overruled struct {
	Round    int      `json:"round"`
	Findings []string `json:"findings"` // their ids
	Dismissal
}

// Dismiss overrules findings as the latest verdict left them. Later rounds take their state over from there.
func (h *History) Dismiss(ids []string, dismissal Dismissal) {
	for _, round := range slices.Backward(h.Rounds) {
		if round.Assessment != nil && round.Cause == "" {
			h.Overruled = append(h.Overruled, Overruled{round.Number, ids, dismissal})
			return
		}
	}
}

// WithDismissals returns a copy of a round in which the user's dismissals have decided the verdict anew.
func (h Header) WithDismissals(round Round) Round {
	for _, o := range h.Overruled {
		if o.Round != round.Number || round.Assessment == nil {
			continue
		}
		a := *round.Assessment
		a.Findings = slices.Clone(a.Findings)
		for i, f := range a.Findings {
			if slices.Contains(o.Findings, f.ID) {
				a.Findings[i].State, a.Findings[i].Dismissal = Dismissed, &o.Dismissal
			}
		}
		a.Word = a.Outcome()
		round.Assessment, round.Open = &a, len(Standing(a.Findings))
	}
	return round
}

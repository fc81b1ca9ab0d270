package artifacts

import "cmp"

// Headline says in a word or two how a run stands. It is a verdict's Word, or one of these.
type Headline string

// The headlines of a finished build that falls short by the runner's own evidence, in the order in which they are looked for.
const (
	Incomplete   Headline = "INCOMPLETE"
	ProofFailed  Headline = "PROOF FAILED"
	NoChange     Headline = "NO CHANGE"
	TestsChanged Headline = "TESTS CHANGED"
)

// The other headlines.
const (
	Built        Headline = "BUILT"
	NoVerdict    Headline = "NO VERDICT"
	RunFailed    Headline = "FAILED"
	RunViolated  Headline = "VIOLATION"
	StillRunning Headline = "RUNNING"
)

// Success reports whether a run with this headline exits 0.
func (h Headline) Success() bool { return h == Built || h == Headline(Approved) }

// Headline is never the verdict that a failed, running or violated run may still hold.
func (r *Record) Headline() Headline {
	switch {
	case r.Status == Running:
		return StillRunning
	case r.Status == Violation:
		return RunViolated
	case r.Status != Finished || r.Cause != "":
		return RunFailed
	case r.Word == Approved, r.Word.Objects():
		return cmp.Or(r.Shortfall(), Headline(r.Word))
	case r.Word == "" && r.Role == Builder:
		return cmp.Or(r.Shortfall(), Built)
	}
	return cmp.Or(r.Shortfall(), NoVerdict)
}

// Exit is the status that the command line ends with for this Record.
func (r *Record) Exit() int {
	switch headline := r.Headline(); {
	case headline.Success():
		return 0
	case headline == StillRunning:
		return 4
	case headline == RunViolated:
		return 5
	case r.Cause == BadInput:
		return 2
	case headline == RunFailed && r.Cause == "":
		return 3
	}
	return 1
}

// Shortfall says why a run cannot succeed whatever its verdict, or is "".
func (r *Record) Shortfall() Headline {
	switch {
	case len(r.Candidates) > 0 && r.Claim != ClaimDone:
		return Incomplete
	case r.Proof.Failed():
		return ProofFailed
	case r.Role == Builder && len(r.Files) == 0:
		return NoChange
	case r.Proof.TestsChanged() && !r.Proof.AllowTestChanges && !r.InspectionAccepts():
		return TestsChanged
	}
	return ""
}

// InspectionAccepts reports whether the inspector, who is shown changed tests, has approved, or the user has overruled
// all that it found. An objection that only falls under the threshold of FailOn may be about those very tests.
func (r *Record) InspectionAccepts() bool {
	return r.Word == Approved && (!r.Objected() || len(Standing(r.Findings)) == 0)
}

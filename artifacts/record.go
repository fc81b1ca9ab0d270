// Package artifacts holds the Record of a run and the Store that keeps it,
// with the run's other files, outside the repository. Start with Store.
//
// A Record's text comes from models and repositories, and is stored as it
// came; package report makes it safe to show.
package artifacts

import (
	"cmp"
	"time"
)

// Format is the version of what a Store writes.
const Format = 1

// Role is the job that the agent of a run has.
type Role string

// The roles.
const (
	Reviewer  Role = "reviewer"
	Inspector Role = "inspector"
	Builder   Role = "builder"
)

// Status says how far a run got.
type Status string

// The statuses. Failed and Violation come with an Error.
const (
	Running   Status = "running"
	Finished  Status = "finished"
	Failed    Status = "failed"
	Violation Status = "violation"
)

// Cause marks a failure that came before any model was called.
type Cause string

// The causes.
const (
	BadInput   Cause = "input"
	Conflict   Cause = "conflict"
	NoApproval Cause = "approval"
)

// Record is the result of a run, stored as its result.json. It describes the latest round.
type Record struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	Role   Role   `json:"role"`
	Round  int    `json:"round"`
	Model  string `json:"model"` // several are joined with ", "
	Status Status `json:"status"`
	Error  string `json:"error,omitempty"`
	Cause  Cause  `json:"cause,omitempty"`

	Verdict            // of a build: the builder's prose in Summary, and the rest from --inspect
	Reviews  []Review  `json:"reviews,omitempty"` // one for each model that was asked for a verdict
	Coverage *Coverage `json:"coverage,omitempty"`

	Repository    string   `json:"repository"` // top folder of the user's work tree
	Subject       string   `json:"subject"`    // one line: the plan's name, the task or the range inspected
	PlanSHA256    string   `json:"plan_sha256,omitempty"`
	ProfileSHA256 string   `json:"profile_sha256,omitempty"`
	Head          string   `json:"head,omitempty"`
	Tree          string   `json:"tree,omitempty"`  // the Snapshot
	Base          string   `json:"base,omitempty"`  // the commit that an inspection compared it with
	Paths         []string `json:"paths,omitempty"` // set if an inspection was limited to these

	Containment string   `json:"containment,omitempty"`
	Approval    string   `json:"approval,omitempty"`   // the run that approved the plan of a build
	Patch       string   `json:"patch,omitempty"`      // a path
	Files       []string `json:"files,omitempty"`      // what the patch changes
	BuiltTree   string   `json:"built_tree,omitempty"` // the Snapshot with the patch: what the proof tested
	Proof       *Proof   `json:"proof,omitempty"`
	Applied     bool     `json:"applied,omitempty"`
	Checkout    string   `json:"checkout,omitempty"` // holds the builder's files until they are in the patch

	Rounds    []Round   `json:"rounds,omitempty"` // every round that has ended, oldest first
	Refusals  int       `json:"refusals"`
	Usage     Usage     `json:"usage"` // of all rounds
	Started   time.Time `json:"started,omitzero"`
	Resumed   time.Time `json:"resumed,omitzero"` // by the latest reply
	Ended     time.Time `json:"ended,omitzero"`
	Artifacts string    `json:"artifacts,omitempty"` // the run's folder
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
	Named   []string `json:"named,omitempty"` // binary, lock and env files: listed, and not owed
}

// Proof is the user's command, run by the runner on the patch.
type Proof struct {
	Command string `json:"command"`
	Exit    int    `json:"exit"`
}

// Usage is what the provider reported. Cost is in US dollars.
type Usage struct {
	Steps  int     `json:"steps"`
	Tokens int     `json:"tokens"`
	Cost   float64 `json:"cost"`
}

// Round is what remains of a round once the next has begun.
type Round struct {
	Round      int       `json:"round"`
	Message    string    `json:"message,omitempty"` // the user's reply that began it
	Status     Status    `json:"status"`
	Error      string    `json:"error,omitempty"`
	Verdict    Word      `json:"verdict,omitempty"`
	Summary    string    `json:"summary,omitempty"`
	Open       int       `json:"open"` // findings not resolved
	PlanSHA256 string    `json:"plan_sha256,omitempty"`
	Base       string    `json:"base,omitempty"`
	Tree       string    `json:"tree,omitempty"`
	BuiltTree  string    `json:"built_tree,omitempty"`
	Proof      *Proof    `json:"proof,omitempty"`
	Ended      time.Time `json:"ended"`
}

// Asked is when the user last started or resumed the run.
func (r *Record) Asked() time.Time { return cmp.Or(r.Resumed, r.Started) }

// Exit is the status that the command line ends with for this Record.
func (r *Record) Exit() int {
	switch {
	case r.Status == Running:
		return 4
	case r.Status == Violation:
		return 5
	case r.Cause == BadInput:
		return 2
	case r.Cause != "":
		return 1
	case r.Status != Finished:
		return 3
	case r.Proof != nil && r.Proof.Exit != 0, r.Role == Builder && len(r.Files) == 0:
		return 1
	case r.Word == Approved, r.Role == Builder && r.Word == "":
		return 0
	}
	return 1
}

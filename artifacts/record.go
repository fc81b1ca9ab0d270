// Package artifacts stores runs, outside the repository. A run is a History: a
// Header, and Rounds that are only appended. Its Record, the public JSON, is
// derived from those by Summarize, and its Entry from the Record. Start with Store.
//
// The text in all of them comes from models and repositories, and is stored as
// it came; package report makes it safe to show.
package artifacts

import (
	"cmp"
	"time"
)

// Format is the version of what a Store writes.
const Format = 2

// Role is the job that the agent of a run has.
type Role string

// The roles.
const (
	Reviewer  Role = "reviewer"
	Inspector Role = "inspector"
	Builder   Role = "builder"
)

// Record is the result of a run, as programs read it. It describes the latest round that got under way.
type Record struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	Role   Role   `json:"role"`
	Round  int    `json:"round"`
	Model  string `json:"model"` // several are joined with ", "
	Status Status `json:"status"`
	Error  string `json:"error,omitempty"`
	Cause  Cause  `json:"cause,omitempty"`
	Empty  bool   `json:"empty,omitempty"` // an inspection did not start, because its change is empty

	Assessment // of a build: the builder's report in Summary, and the rest from its inspection

	Repository string `json:"repository"` // top folder of the user's work tree
	Subject
	ProfileSHA256 string `json:"profile_sha256,omitempty"`
	Containment   string `json:"containment,omitempty"`

	Claim     Claim      `json:"claim,omitempty"`
	Patch     string     `json:"patch,omitempty"` // a path
	Files     []string   `json:"files,omitempty"`
	Changes   []FileStat `json:"changes,omitempty"`
	BuiltTree string     `json:"built_tree,omitempty"`
	Proof     *Proof     `json:"proof,omitempty"`
	Applied   bool       `json:"applied,omitempty"`
	Checkout  string     `json:"checkout,omitempty"`

	Candidates []Candidate `json:"candidates,omitempty"` // the latest of each model; the fields above are those of the chosen one

	Rounds    []RoundSummary `json:"rounds,omitempty"`    // every round that has ended, oldest first
	Fallbacks []Fallback     `json:"fallbacks,omitempty"` // of all rounds
	Refusals  int            `json:"refusals"`
	Usage     Usage          `json:"usage"` // of all rounds
	Started   time.Time      `json:"started,omitzero"`
	Resumed   time.Time      `json:"resumed,omitzero"` // by the latest reply
	Ended     time.Time      `json:"ended,omitzero"`
	Artifacts string         `json:"artifacts,omitempty"` // the run's folder
}

// RoundSummary is what a Record says of each Round.
type RoundSummary struct {
	Round      int       `json:"round"`
	Message    string    `json:"message,omitempty"`
	Status     Status    `json:"status"`
	Error      string    `json:"error,omitempty"`
	Cause      Cause     `json:"cause,omitempty"`
	Verdict    Word      `json:"verdict,omitempty"`
	Summary    string    `json:"summary,omitempty"`
	Open       int       `json:"open"`
	PlanSHA256 string    `json:"plan_sha256,omitempty"`
	Base       string    `json:"base,omitempty"`
	Tree       string    `json:"tree,omitempty"`
	BuiltTree  string    `json:"built_tree,omitempty"`
	Proof      *Proof    `json:"proof,omitempty"`
	Ended      time.Time `json:"ended"`
}

// Asked is when the user last started or resumed the run.
func (r *Record) Asked() time.Time { return cmp.Or(r.Resumed, r.Started) }

// FalseStart returns the latest round if it failed before it got under way, and so left an earlier one standing.
func (r *Record) FalseStart() (RoundSummary, bool) {
	if n := len(r.Rounds); n > r.Round {
		return r.Rounds[n-1], true
	}
	return RoundSummary{}, false
}

// LatestCommand returns how the latest command on the run ended. Only after a FalseStart is that not r itself.
func (r *Record) LatestCommand() *Record {
	round, ok := r.FalseStart()
	if !ok {
		return r
	}
	failure := *r
	failure.Round, failure.Status, failure.Error, failure.Cause, failure.Word = round.Round, round.Status, round.Error, round.Cause, ""
	return &failure
}

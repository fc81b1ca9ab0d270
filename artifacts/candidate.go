package artifacts

import (
	"fmt"
	"slices"
	"strings"
)

// Claim is what a builder says of its work. It is "" if the builder said nothing that could be read.
type Claim string

// The claims. Anything but ClaimDone makes a build incomplete.
const (
	ClaimDone    Claim = "done"
	ClaimPartial Claim = "partial"
	ClaimBlocked Claim = "blocked"
)

// Candidate is a builder's patch, with what is known about it.
type Candidate struct {
	Model       string     `json:"model,omitempty"` // "" in a run of format 1, whose builder was asked for no Claim
	Claim       Claim      `json:"claim,omitempty"`
	Report      string     `json:"report"`            // the builder's own words
	Tree        string     `json:"tree"`              // the user's files with the patch: what the proof tested
	Patch       string     `json:"patch,omitempty"`   // a path from the run's folder; "" if no file changed
	Files       []string   `json:"files,omitempty"`   // what the patch changes
	Changes     []FileStat `json:"changes,omitempty"` // what it does to each of the Files
	Limitations []string   `json:"limitations,omitempty"`
	Proof       *Proof     `json:"proof,omitempty"`
	Verdict     Word       `json:"verdict,omitempty"` // its inspector's
	Error       string     `json:"error,omitempty"`   // why it got no further
	Chosen      bool       `json:"chosen"`
}

// FileStat says what a patch does to one file. A rename is a deletion and an addition.
type FileStat struct {
	Path    string `json:"path"`
	Status  string `json:"status"`          // added, modified or deleted
	Added   *int   `json:"added,omitempty"` // lines are not counted in a binary file, or one over 16 MB
	Deleted *int   `json:"deleted,omitempty"`
}

func (f FileStat) String() string {
	if f.Added == nil || f.Deleted == nil {
		return fmt.Sprintf("%s %s (binary or over 16 MB)", f.Status, f.Path)
	}
	return fmt.Sprintf("%s %s (+%d -%d)", f.Status, f.Path, *f.Added, *f.Deleted)
}

// Lines counts those that the patch adds and removes.
func (c Candidate) Lines() (lines int) {
	for _, f := range c.Changes {
		if f.Added != nil && f.Deleted != nil {
			lines += *f.Added + *f.Deleted
		}
	}
	return lines
}

// Proof is the user's command, run by the runner on the patch, and on two trees that show what that is worth.
type Proof struct {
	Command       string `json:"command"`
	Exit          int    `json:"exit"`
	WithOldTests  *int   `json:"with_old_tests,omitempty"` // on the patch, with the tests and their start as they were
	WithoutChange *int   `json:"without_change,omitempty"` // on the user's files, with only the patch's tests

	Tests            []string `json:"tests,omitempty"`   // what the patch does to tests, a sentence each
	Unclear          string   `json:"unclear,omitempty"` // a sentence about changed tests that could not be put back
	AllowTestChanges bool     `json:"allow_test_changes,omitempty"`
}

// Failed reports whether there is a proof, and it did not pass.
func (p *Proof) Failed() bool { return p != nil && p.Exit != 0 }

// FailedBefore reports whether the proof fails without the change as well as with it.
func (p *Proof) FailedBefore() bool {
	return p.Failed() && p.WithoutChange != nil && *p.WithoutChange != 0
}

// TestsChanged reports whether the proof passes only because the patch changes what is demanded.
func (p *Proof) TestsChanged() bool {
	return p != nil && p.Exit == 0 && p.WithOldTests != nil && *p.WithOldTests != 0
}

// Shown says in a line what the runs have shown together, or is "" if there was only one.
func (p *Proof) Shown() string {
	switch {
	case p.TestsChanged():
		return "passes only with the patch's changes to the tests; the old tests fail"
	case p == nil || p.WithoutChange == nil:
		return ""
	case p.FailedBefore():
		return "it failed before too, without the change"
	case p.Exit != 0:
		return "passes without the change, fails with it"
	case *p.WithoutChange == 0:
		return "passes without the change too"
	}
	return "fails without the change, passes with it"
}

// Record describes a Candidate as if it were all of a build.
func (c Candidate) Record(run Folder) *Record {
	round := Round{Status: Finished, Error: c.Error, Candidate: &c, Assessment: &Assessment{Verdict: Verdict{Word: c.Verdict}}}
	if c.Error != "" {
		round.Status = Failed
	}
	return Summarize(Header{ID: run.ID(), Role: Builder, Folder: run}, []Round{round})
}

// Builders lists the models that have built, in the order of the Candidates.
func (r *Record) Builders() (models []string) {
	for _, c := range r.Candidates {
		models = append(models, c.Model)
	}
	return models
}

// Numbered names the agent that works on the Candidate at an index: builder, builder2 and so on.
func Numbered(name string, index int) string {
	if index <= 0 {
		return name
	}
	return fmt.Sprint(name, index+1)
}

// Of returns the Record of the Candidate that a model made. For "" or the chosen model, that is r.
func (r *Record) Of(model string) (*Record, error) {
	for _, c := range r.Candidates {
		if c.Model == model && !c.Chosen {
			other := c.Record(Folder(r.Artifacts))
			other.Repository, other.Subject = r.Repository, r.Subject
			if r.Status == Violation {
				other.Status = Violation
			}
			return other, nil
		}
	}
	if models := r.Builders(); model != "" && !slices.Contains(models, model) {
		return nil, fmt.Errorf("run %s has no patch by %q; name one of its builders (%s), or leave --model out", r.ID, model, strings.Join(models, ", "))
	}
	return r, nil
}

package artifacts

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/renameio/v2/maybe"
)

// The files of a run.
const (
	RecordFile    = "result.json"
	JobFile       = "job.json"
	SessionsFile  = "sessions.json"
	UndoFile      = "undo" // and then a name for the work tree
	TimelineFile  = "timeline.jsonl"
	DecisionsFile = "gate.jsonl"
)

// The files of a round, beside one folder for each of OpenCode's turns.
const (
	PlanFile  = "plan.md"
	DiffFile  = "change.diff"
	PatchFile = "build.patch"
	SetupFile = "setup.log"
	ProofFile = "proof.log"
)

// Folder holds the files of one run, readable by their owner alone.
type Folder string

// ID is the run's id.
func (f Folder) ID() string { return filepath.Base(string(f)) }

// Path names a file of the run.
func (f Folder) Path(name string) string { return filepath.Join(string(f), name) }

// Round is the folder of one round.
func (f Folder) Round(n int) Folder { return Folder(f.Path("round-" + strconv.Itoa(n))) }

// Write replaces a file in one step, so that a reader never sees a part of it.
func (f Folder) Write(name string, data []byte) error {
	if err := maybe.WriteFile(f.Path(name), data, 0o600); err != nil {
		return fmt.Errorf("store %s: %w", f.Path(name), err)
	}
	return nil
}

// Append opens a log of the run.
func (f Folder) Append(name string) (*os.File, error) {
	return os.OpenFile(f.Path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// Save stores the run's Record.
func (f Folder) Save(r *Record) error { return f.Write(RecordFile, r.JSON()) }

// Record reads the run's Record. A run whose runner has died reads as failed.
func (f Folder) Record() (*Record, error) {
	record, err := f.stored()
	if err != nil || record.Status != Running || f.Live() {
		return record, err
	}
	// The runner may have finished between the two looks.
	if record, err = f.stored(); err == nil {
		record.abandon()
	}
	return record, err
}

func (r *Record) abandon() {
	if r.Status == Running {
		r.Status, r.Word = Failed, ""
		r.Error = "the runner died before the run ended; start the run again, or go on with seconder reply"
		if r.Checkout != "" {
			r.Error += ". The builder's files so far are in no patch, but stay for a week in " + r.Checkout + " (after a reply, under " + r.ID + ".round-" + strconv.Itoa(r.Round) + " there)"
		}
	}
}

func (f Folder) stored() (*Record, error) {
	data, err := os.ReadFile(f.Path(RecordFile))
	if err != nil {
		return nil, fmt.Errorf("read run %s: %w; seconder drop %[1]s deletes what is left of it", f.ID(), err)
	}
	var record Record
	err = json.Unmarshal(data, &record)
	if record.Format > Format {
		return nil, fmt.Errorf("run %s is stored in format %d, and this seconder reads %d; upgrade it", f.ID(), record.Format, Format)
	}
	if err != nil || record.ID != f.ID() {
		return nil, fmt.Errorf("%s is damaged; seconder drop %s deletes the run", f.Path(RecordFile), f.ID())
	}
	// The folder may have been moved, as from a CI job to a laptop.
	if patch, inside := strings.CutPrefix(record.Patch, record.Artifacts); inside && patch != "" {
		record.Patch = f.Path(patch)
	}
	record.Artifacts = string(f)
	return &record, nil
}

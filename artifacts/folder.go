package artifacts

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/renameio/v2/maybe"
)

// The files of a run.
const (
	headerFile    = "header.json"
	RecordFile    = "result.json"
	entryFile     = "entry.json"
	JobFile       = "job.json"
	SessionsFile  = "sessions.json"
	UndoFile      = "undo" // and then a name for the work tree
	TimelineFile  = "timeline.jsonl"
	DecisionsFile = "gate.jsonl"
	NetworkFile   = "network.jsonl"
)

// The files of a round, beside one folder for each of OpenCode's turns.
const (
	roundFile = "round.json"
	PlanFile  = "plan.md"
	DiffFile  = "change.diff"
	PatchFile = "build.patch"
	SetupFile = "setup.log"
	ProofFile = "proof.log"

	WithoutChangeFile = "proof-without-change.log"
	OldTestsFile      = "proof-old-tests.log"
	OnlyOldTestsFile  = "proof-only-old-tests.log"
	DraftFile         = "draft.patch"  // the work so far, which a running build writes
	DraftWantedFile   = "draft.wanted" // when it finds this file
)

// Folder holds the files of one run, readable by their owner alone.
type Folder string

// ID is the run's id.
func (f Folder) ID() string { return filepath.Base(string(f)) }

// Path names a file of the run.
func (f Folder) Path(name string) string { return filepath.Join(string(f), name) }

// Round is the folder of one round.
func (f Folder) Round(n int) Folder { return Folder(f.Path("round-" + strconv.Itoa(n))) }

// Builder is the folder of a builder's patch and logs, within that of a round. The first builder's is the round's own.
func (f Folder) Builder(name string) Folder {
	if name == string(Builder) {
		return f
	}
	return Folder(f.Path(name))
}

// Write replaces a file in one step, so that a reader never sees a part of it.
func (f Folder) Write(name string, data []byte) error {
	if err := maybe.WriteFile(f.Path(name), data, 0o600); err != nil {
		return fmt.Errorf("store %s: %w", f.Path(name), err)
	}
	return nil
}

// AppendJSON adds a line to a log in one write, so that lines which are added at once do not mix.
func (f Folder) AppendJSON(name string, line any) error {
	log, err := os.OpenFile(f.Path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(log).Encode(line), log.Close())
}

// Tail returns the end of a log, where a test run says what failed, or "" if there is no such file.
func (f Folder) Tail(name string) string {
	const size = 16 << 10
	log, err := os.Open(f.Path(name))
	if err != nil {
		return ""
	}
	defer log.Close()
	_, _ = log.Seek(-size, io.SeekEnd) // A shorter log is read from its start.
	tail, _ := io.ReadAll(io.LimitReader(log, size))
	// Colours, links and the carriage returns of a progress bar are for a terminal.
	tail = regexp.MustCompile(`\r+\n?`).ReplaceAll(tail, []byte("\n"))
	return regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(\a|\x1b\\)|\(B)`).ReplaceAllString(strings.ToValidUTF8(string(tail), ""), "")
}

// Read decodes a JSON file of the run into the value that a pointer names.
func (f Folder) Read(name string, pointer any) error {
	data, err := os.ReadFile(f.Path(name))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, pointer)
}

// Record reads the run's Record. A run whose runner has died reads as failed.
func (f Folder) Record() (*Record, error) {
	record, err := f.storedRecord()
	if err != nil || record.Status != Running || f.Live() {
		return record, err
	}
	history, err := f.History()
	if err != nil {
		return nil, err
	}
	return history.Record(), nil
}

func (f Folder) storedRecord() (*Record, error) {
	var record Record
	err := f.Read(RecordFile, &record)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return nil, fmt.Errorf("read run %s: %w; seconder drop %[1]s deletes what is left of it", f.ID(), err)
	}
	if record.Format > Format {
		return nil, fmt.Errorf("run %s is stored in format %d, and this seconder reads %d; upgrade it", f.ID(), record.Format, Format)
	}
	if err != nil || record.ID != f.ID() {
		return nil, f.damaged(RecordFile)
	}
	// The folder may have been moved, as from a CI job to a laptop.
	if patch, inside := strings.CutPrefix(record.Patch, record.Artifacts); inside && patch != "" {
		record.Patch = f.Path(patch)
	}
	record.Artifacts = string(f)
	return &record, nil
}

func (f Folder) damaged(name string) error {
	return fmt.Errorf("%s is damaged; seconder drop %s deletes the run", f.Path(name), f.ID())
}

package artifacts

import (
	"encoding/json"
	"os"
	"time"
)

// Entry is what a command needs to know of a run while it looks through all of them.
// Unlike a Record, it does not grow with the run's change.
type Entry struct {
	ID         string `json:"-"`
	Folder     Folder `json:"-"`
	Running    bool   `json:"-"`
	Unreadable error  `json:"-"` // if set, nothing is known of the run, and Asked is when its folder last changed

	Role       Role   `json:"role"`
	Repository string `json:"repository"`
	Subject
	Headline  Headline       `json:"headline"`
	Applied   bool           `json:"applied,omitempty"`
	Usage     Usage          `json:"usage"`
	Asked     time.Time      `json:"asked"`
	Rounds    []RoundSummary `json:"rounds"`              // only their verdicts, hashes and ends; the last may be running
	Standing  []string       `json:"standing,omitempty"`  // the Identity of each finding that stands
	Dismissed []Finding      `json:"dismissed,omitempty"` // each with its Identity as its Origin
}

// Entry condenses the Record.
func (r *Record) Entry() Entry {
	e := Entry{
		ID: r.ID, Folder: Folder(r.Artifacts), Running: r.Status == Running, Role: r.Role, Repository: r.Repository, Subject: r.Subject,
		Headline: r.Headline(), Applied: r.Applied, Usage: r.Usage, Asked: r.Asked(),
	}
	for _, round := range r.Rounds {
		round.Message, round.Error, round.Summary, round.Proof = "", "", "", nil
		e.Rounds = append(e.Rounds, round)
	}
	if len(r.Rounds) < r.Round {
		e.Rounds = append(e.Rounds, RoundSummary{Round: r.Round, PlanSHA256: r.PlanSHA256, Base: r.Base, Tree: r.Tree, BuiltTree: r.BuiltTree})
	}
	for _, f := range r.Findings {
		f.Origin = f.Identity(r.ID)
		if f.Stands() {
			e.Standing = append(e.Standing, f.Origin)
		} else if f.State == Dismissed {
			e.Dismissed = append(e.Dismissed, f)
		}
	}
	return e
}

// Records reads all of each run. One that cannot be read has failed.
func Records(runs []Entry) []*Record {
	return mapOnAllCores(runs, func(e Entry) *Record {
		record, err := e.Folder.Record()
		if err != nil {
			return &Record{ID: e.ID, Repository: e.Repository, Status: Failed, Error: err.Error(), Started: e.Asked}
		}
		return record
	})
}

// storedEntry is only a shortcut. As with git's index, it counts while the
// Record's file has the size and time that it had then; otherwise the Record is read.
type storedEntry struct {
	Entry
	Format int   `json:"format"`
	Of     stamp `json:"of"`
}

type stamp struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"`
}

func (f Folder) recordStamp() stamp {
	info, err := os.Stat(f.Path(RecordFile))
	if err != nil {
		return stamp{}
	}
	return stamp{info.Size(), info.ModTime().UnixNano()}
}

// saveEntry follows the saving of a Record. A running run gets none, since it changes when its runner dies.
func (f Folder) saveEntry(r *Record) {
	if r.Status != Running {
		data, _ := json.Marshal(storedEntry{r.Entry(), Format, f.recordStamp()})
		_ = os.WriteFile(f.Path(entryFile), data, 0o600) // One that is missing or cut short only costs time.
	}
}

func (f Folder) entry() (Entry, error) {
	var stored storedEntry
	if f.Read(entryFile, &stored) == nil && stored.Format == Format && stored.Of == f.recordStamp() {
		stored.ID, stored.Folder = f.ID(), f
		return stored.Entry, nil
	}
	record, err := f.Record()
	if err != nil {
		return Entry{}, err
	}
	return record.Entry(), nil
}

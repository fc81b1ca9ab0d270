package artifacts

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
)

// Header is what belongs to a run as a whole.
type Header struct {
	Format     int         `json:"format"`
	ID         string      `json:"id"`
	Role       Role        `json:"role"`
	Repository string      `json:"repository"`
	Applied    string      `json:"applied,omitempty"` // the Patch of the Candidate that is in the user's files
	Overruled  []Overruled `json:"overruled,omitempty"`
	Folder     Folder      `json:"-"`
}

// Overruled is a Dismissal as a Header keeps it, since the round of its findings cannot change.
type Overruled struct {
	Round    int      `json:"round"`
	Findings []string `json:"findings"` // their ids
	Dismissal
}

// History is all that is stored about a run's results. Only the holder of the run's Lock may save it.
type History struct {
	Header
	Rounds []Round // only the last can be running

	stored int // how many of the Rounds have ended and are on disk
}

// Record derives the run's Record.
func (h *History) Record() *Record { return Summarize(h.Header, h.Rounds) }

// Delivered returns the Record as it was when the latest Candidate was made.
// A violation voids the whole run, and so shows in the Record even if it came later.
func (h *History) Delivered() *Record {
	for i, round := range slices.Backward(h.Rounds) {
		if round.Candidate == nil {
			continue
		}
		if h.Rounds[len(h.Rounds)-1].Status == Violation {
			return h.Record()
		}
		return Summarize(h.Header, h.Rounds[:i+1])
	}
	return h.Record()
}

// Put appends a round, or brings the one that is running up to date.
func (h *History) Put(round Round) {
	if n := len(h.Rounds); n > 0 && h.Rounds[n-1].Status == Running {
		h.Rounds = h.Rounds[:n-1]
	}
	h.Rounds = append(h.Rounds, round)
	h.Rounds[len(h.Rounds)-1].Open = len(Standing(h.Record().Findings))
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

// Save stores the rounds that are not stored yet, then the Header, then the Record and its Entry.
func (h *History) Save() error {
	for _, round := range h.Rounds[h.stored:] {
		folder := h.Folder.Round(round.Number)
		if err := cmp.Or(os.MkdirAll(string(folder), 0o700), folder.Write(roundFile, Printable(round))); err != nil {
			return err
		}
		if round.Status != Running {
			h.stored++
		}
	}
	h.Format = Format
	if err := h.Folder.Write(headerFile, Printable(h.Header)); err != nil {
		return err
	}
	record := h.Record()
	if err := h.Folder.Write(RecordFile, record.JSON()); err != nil {
		return err
	}
	h.Folder.saveEntry(record)
	return nil
}

// History reads a run that is not running: the caller holds its Lock, or nobody does.
// A round that is stored as running has therefore lost its runner, and reads as failed.
func (f Folder) History() (*History, error) {
	h, err := f.readHistory()
	if err != nil {
		return nil, err
	}
	if last := &h.Rounds[len(h.Rounds)-1]; last.Status == Running {
		last.Status, last.Error = Failed, "the runner died before the run ended; start the run again, or go on with seconder reply"
		if last.Checkout != "" {
			last.Error += fmt.Sprintf(". The builder's files so far are in no patch, but stay for a week in %s (after a reply, under %s.round-%d there)",
				last.Checkout, h.ID, last.Number)
		}
	}
	return h, nil
}

func (f Folder) readHistory() (*History, error) {
	record, err := f.storedRecord()
	if err != nil {
		return nil, err
	} else if record.Format == 1 {
		return fromFormat1(record), nil
	}
	h := &History{Header: Header{Folder: f}}
	if err := f.Read(headerFile, &h.Header); err != nil {
		return nil, f.damaged(headerFile)
	}
	for n := 1; ; n++ {
		var round Round
		switch err := f.Round(n).Read(roundFile, &round); {
		case errors.Is(err, fs.ErrNotExist) && n > max(record.Round, len(record.Rounds), 1):
			return h, nil
		case err != nil:
			return nil, f.damaged(fmt.Sprintf("round-%d/%s", n, roundFile))
		case round.Status != Running:
			h.stored = n
		}
		h.Rounds = append(h.Rounds, round)
	}
}

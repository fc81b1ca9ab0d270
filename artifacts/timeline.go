package artifacts

import (
	"encoding/json"
	"io"
	"math"
	"os"
	"time"
)

// Kind says what an Event reports.
type Kind string

// The kinds of Event.
const (
	Phase   Kind = "phase"   // the runner began something: Text
	Step    Kind = "step"    // the model finished a step
	Tool    Kind = "tool"    // a file tool ran: Tool, with its argument in Text
	Shell   Kind = "shell"   // the gate allowed the command in Text
	Refusal Kind = "refusal" // the gate or the profile refused a call: Tool, Text, Rule and Reason
	Retry   Kind = "retry"   // OpenCode is asking the provider again; Text may say why
)

// Event is one line of a run's timeline, and of its live progress.
type Event struct {
	Time   time.Time `json:"time"`
	Round  int       `json:"round"`
	Model  string    `json:"model,omitempty"`
	Kind   Kind      `json:"kind"`
	Tool   string    `json:"tool,omitempty"`
	Text   string    `json:"text,omitempty"`
	Rule   string    `json:"rule,omitempty"`
	Reason string    `json:"reason,omitempty"`
	Usage  Usage     `json:"usage"` // of the run so far
}

// Timeline reads the events that follow offset, and says where to go on from.
// A line that is still being written is left for the next call.
func (f Folder) Timeline(offset int64) (events []Event, next int64) {
	file, err := os.Open(f.Path(TimelineFile))
	if err != nil {
		return nil, offset
	}
	defer file.Close()
	decoder := json.NewDecoder(io.NewSectionReader(file, offset, math.MaxInt64-offset))
	for next = offset; ; next = offset + decoder.InputOffset() {
		var event Event
		if decoder.Decode(&event) != nil {
			return events, next
		}
		events = append(events, event)
	}
}

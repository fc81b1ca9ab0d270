package artifacts

import "time"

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

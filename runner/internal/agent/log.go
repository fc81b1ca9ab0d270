package agent

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/gate"
	"seconder/internal/secret"
)

// Log records what happens in one round, and stops the run when it must not go on. It is safe for concurrent use.
type Log struct {
	Run      artifacts.Folder
	Round    int
	Earlier  artifacts.Usage // of the rounds before
	Progress func(artifacts.Event)
	Stop     context.CancelCauseFunc
	Masker   *secret.Masker

	mu      sync.Mutex
	tally   Tally
	outages sync.Map // the errors for which models were given up, by name
}

// Tally is what a Log has counted.
type Tally struct {
	Usage         artifacts.Usage
	Refusals      int
	ProfileSHA256 string // of the first turn; "" if no model was called
	Fallbacks     []artifacts.Fallback
	Violation     error
}

// decision is one line of the gate's log.
type decision struct {
	Time     time.Time `json:"time"`
	Round    int       `json:"round"`
	Model    string    `json:"model"`
	Tool     string    `json:"tool"`
	Command  string    `json:"command"`
	Decision string    `json:"decision"`
	Rule     string    `json:"rule"`
	Reason   string    `json:"reason"`
}

// Folder holds the files of the round.
func (l *Log) Folder() artifacts.Folder { return l.Run.Round(l.Round) }

// Tally returns the counts so far.
func (l *Log) Tally() Tally {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.tally
}

func (l *Log) count(update func(*Tally)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	update(&l.tally)
}

// Phase says what the runner begins to do.
func (l *Log) Phase(text string) { l.Note(artifacts.Event{Kind: artifacts.Phase, Text: text}) }

// Note adds an event to the timeline, and shows it.
func (l *Log) Note(event artifacts.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	event.Text = fmt.Sprintf("%.2000s", l.Masker.Text(event.Text)) // The whole text is in OpenCode's events.
	event.Time, event.Round, event.Usage = time.Now().UTC(), l.Round, l.Earlier.Plus(l.tally.Usage)
	_ = l.Run.AppendJSON(artifacts.TimelineFile, event) // No result rests on the timeline.
	l.Progress(event)
}

// Violate voids the run and stops it. Unlike a context's cause, it also counts if the run was already stopping.
func (l *Log) Violate(err error) {
	l.count(func(t *Tally) { t.Violation = cmp.Or(t.Violation, err) })
	l.Stop(err)
}

// decided records the Decision on a call. If it returns an error, the call must not run.
func (l *Log) decided(model, tool, command string, d gate.Decision) error {
	command, d.Reason = l.Masker.Text(command), l.Masker.Text(d.Reason)
	err := l.Run.AppendJSON(artifacts.DecisionsFile, decision{time.Now().UTC(), l.Round, model, tool, command, d.Effect.String(), d.Rule, d.Reason})
	if err != nil {
		err = fmt.Errorf("record the gate's decision: %w", err)
		l.Stop(err)
		return err
	}
	event := artifacts.Event{Model: model, Kind: artifacts.Shell, Tool: tool, Text: command, Rule: d.Rule}
	if !allowed(d) {
		event.Kind, event.Reason = artifacts.Refusal, d.Reason
		l.count(func(t *Tally) { t.Refusals++ })
	}
	l.Note(event)
	return nil
}

// Budget is what one command may spend on models. A cap of 0 is none. It is safe for concurrent use.
type Budget struct {
	MaxSteps int
	MaxCost  float64

	mu    sync.Mutex
	spent artifacts.Usage
}

func (b *Budget) spend(usage artifacts.Usage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent = b.spent.Plus(usage)
}

// check returns an error once no model may be asked for more.
func (b *Budget) check() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	const rounding = 1e-9
	switch {
	case b.MaxCost > 0 && b.spent.Cost >= b.MaxCost-rounding:
		return fmt.Errorf("reached the cap of $%g; allow more with --max-cost", b.MaxCost)
	case b.MaxSteps > 0 && b.spent.Steps >= b.MaxSteps:
		return fmt.Errorf("reached the cap of %s; allow more with --max-steps", report.Count(b.MaxSteps, "step"))
	}
	return nil
}

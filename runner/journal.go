package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"seconder/artifacts"
	"seconder/gate"
	"seconder/gate/policy"
)

// journal is what the conversations of a run share: its logs, what it has
// spent, and the means to stop it. It is safe for concurrent use.
type journal struct {
	folder   artifacts.Folder
	settings policy.Run
	progress func(artifacts.Event)
	stop     context.CancelCauseFunc

	mu                  sync.Mutex
	timeline, decisions *os.File
	stored              artifacts.Record // as last saved
	before, usage       artifacts.Usage  // of earlier commands, and with this one
	refusals            int
	profile             string
	violated            error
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

func openJournal(folder artifacts.Folder, record *artifacts.Record, settings policy.Run, progress func(artifacts.Event)) (*journal, error) {
	timeline, timelineErr := folder.Append(artifacts.TimelineFile)
	decisions, decisionsErr := folder.Append(artifacts.DecisionsFile)
	return &journal{
		folder: folder, settings: settings, progress: progress, timeline: timeline, decisions: decisions,
		before: record.Usage, usage: record.Usage, refusals: record.Refusals,
	}, cmp.Or(timelineErr, decisionsErr)
}

func (j *journal) close() {
	_ = j.timeline.Close()
	_ = j.decisions.Close()
}

// watch returns the context of the run, which the time-out, a cap, a violation and drop all end.
func (j *journal) watch(ctx context.Context) (context.Context, func()) {
	ctx, j.stop = context.WithCancelCause(ctx)
	timeout := time.AfterFunc(j.settings.Timeout, func() {
		j.stop(fmt.Errorf("timed out after %s; allow more with --timeout", j.settings.Timeout))
	})
	every(ctx, 100*time.Millisecond, func() {
		if j.folder.Stopped() {
			j.stop(errors.New("stopped and deleted by seconder drop"))
		}
	})
	every(ctx, time.Second, j.refresh)
	return ctx, func() {
		timeout.Stop()
		j.stop(nil)
	}
}

// every calls do at intervals until ctx ends.
func every(ctx context.Context, interval time.Duration, do func()) {
	go func() {
		for tick := time.Tick(interval); ; do() {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
		}
	}()
}

// save stores the record with the figures so far.
func (j *journal) save(record *artifacts.Record) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.store(record)
}

// refresh keeps the stored figures current, for list and in case the runner is killed.
func (j *journal) refresh() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.stored.Status == artifacts.Running && j.stored.Usage != j.usage {
		_ = j.store(&j.stored) // A lasting fault shows when the run ends.
	}
}

func (j *journal) store(record *artifacts.Record) error {
	record.Usage, record.Refusals = j.usage, j.refusals
	record.ProfileSHA256 = cmp.Or(j.profile, record.ProfileSHA256)
	j.stored = *record
	return j.folder.Save(record)
}

// note adds an event to the timeline, and shows it.
func (j *journal) note(event artifacts.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	const longest = 2000 // The whole text is in OpenCode's events.
	event.Text = fmt.Sprintf("%.*s", longest, event.Text)
	event.Time, event.Round, event.Usage = time.Now().UTC(), j.stored.Round, j.usage
	if event.Kind == artifacts.Refusal {
		j.refusals++
	}
	_ = json.NewEncoder(j.timeline).Encode(event) // No result rests on the timeline.
	j.progress(event)
}

func (j *journal) phase(text string) { j.note(artifacts.Event{Kind: artifacts.Phase, Text: text}) }

// decided records a decision. A call whose decision could not be recorded must not run.
func (j *journal) decided(model, tool, command string, d gate.Decision) error {
	j.mu.Lock()
	err := json.NewEncoder(j.decisions).Encode(decision{time.Now().UTC(), j.stored.Round, model, tool, command, d.Effect.String(), d.Rule, d.Reason})
	j.mu.Unlock()
	if err != nil {
		err = fmt.Errorf("record the gate's decision: %w", err)
		j.stop(err)
		return err
	}
	event := artifacts.Event{Model: model, Kind: artifacts.Shell, Tool: tool, Text: command, Rule: d.Rule}
	if !allowed(d) {
		event.Kind, event.Reason = artifacts.Refusal, d.Reason
	}
	j.note(event)
	return nil
}

// stepped counts a step that a model has finished.
func (j *journal) stepped(model string, tokens int, cost float64) {
	j.mu.Lock()
	j.usage.Steps++
	j.usage.Tokens += tokens
	j.usage.Cost += cost
	j.mu.Unlock()
	j.note(artifacts.Event{Model: model, Kind: artifacts.Step})
}

// checkCaps is called before a model is asked for more. It stops the run if this command has used its allowance.
func (j *journal) checkCaps() {
	j.mu.Lock()
	defer j.mu.Unlock()
	const rounding = 1e-9
	if most := j.settings.MaxSteps; most > 0 && j.usage.Steps-j.before.Steps >= most {
		j.stop(fmt.Errorf("reached the cap of %d steps; allow more with --max-steps", most))
	}
	if most := j.settings.MaxCost; most > 0 && j.usage.Cost-j.before.Cost >= most-rounding {
		j.stop(fmt.Errorf("reached the cap of $%g; allow more with --max-cost", most))
	}
}

// calling notes that a model is about to be called. The Record names the first profile: that of the job's own role.
func (j *journal) calling(profile []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.profile = cmp.Or(j.profile, hash(profile))
}

func (j *journal) calledModel() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.profile != ""
}

// violate voids the run and stops it. Unlike a context's cause, it also counts when it comes second.
func (j *journal) violate(err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.violated = cmp.Or(j.violated, err)
	j.stop(err)
}

func (j *journal) violation() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.violated
}

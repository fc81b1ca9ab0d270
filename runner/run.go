package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"seconder/artifacts"
	"seconder/gate"
	"seconder/runner/internal/agent"
	"seconder/runner/internal/egress"
	"seconder/runner/internal/repo"
	"seconder/runner/internal/sandbox"
	"seconder/runner/internal/steps"
	"seconder/runner/internal/workspace"
)

// sideBySide bounds the OpenCode processes of one run, each of which takes some hundred MB.
const sideBySide = 4

// Do takes a Job to its end, and returns its Record whatever happens. It calls
// started once the run is stored, and progress for each event from then on.
func (r Runner) Do(ctx context.Context, job Job, started func(*artifacts.Record), progress func(artifacts.Event)) (record *artifacts.Record) {
	if err := r.checkWritable(); err != nil {
		return Failure(job.Role, err)
	}
	err := r.prepare(ctx, job, func(history *artifacts.History, in input, w work) (err error) {
		record, err = r.run(ctx, in, w, &recorder{history: history, job: in.job, started: started, progress: progress})
		return err
	})
	if err != nil {
		return Failure(job.Role, err)
	}
	return record
}

// run stores the run if it is new, and does the work. It returns an error if that did not start.
func (r Runner) run(ctx context.Context, in input, w work, run *recorder) (_ *artifacts.Record, err error) {
	history := run.history
	if history.Folder == "" {
		if history.Folder, err = r.Store.Create(in.settings.Artifacts); err != nil {
			return nil, err
		}
		unlock, err := history.Folder.Lock(ctx, time.Second)
		if err != nil {
			return nil, err
		}
		defer unlock()
		history.ID, history.Repository = history.Folder.ID(), in.repository.Top
	}
	if run.env, err = r.services(in, history.Folder); err != nil {
		return nil, err
	}
	defer run.env.Workspaces.Folder.Close()

	ctx, run.stop = context.WithCancelCause(ctx)
	defer run.stop(nil)
	agent.Every(ctx, 100*time.Millisecond, func() {
		if history.Folder.Stopped() {
			run.stop(errors.New("stopped and deleted by seconder drop"))
		}
	})
	timeout := in.settings.Timeout
	run.env.Deadline = steps.NewDeadline(timeout, func() { run.stop(fmt.Errorf("timed out after %s; allow more with --timeout", timeout)) })
	defer run.env.Deadline.Pause() // for good
	run.common = artifacts.Round{Asked: time.Now().UTC(), Model: strings.Join(modelNames(in.models), ", "), Containment: string(in.level)}
	w.do(ctx, run)
	return run.finish(), nil
}

// services sets up what the steps of a run use, but for the Log, which each round has of its own.
func (r Runner) services(in input, run artifacts.Folder) (steps.Env, error) {
	sessions, err := agent.LoadSessions(run)
	if err != nil {
		return steps.Env{}, err
	}
	root, s := r.workRoot(), in.settings
	_ = repo.Reclaim(r.Env) // If it fails, the next run tries again.
	root.Reclaim(func(id string) bool { return r.Store.Folder(id).Live() })
	if in.past.Checkout != "" {
		// A builder's files that never got into a patch are not this round's to delete.
		if err := root.SetAside(run.ID(), in.past.Round); err != nil {
			return steps.Env{}, err
		}
	}
	folder, err := root.Make(run.ID(), r.Self)
	if err != nil {
		return steps.Env{}, err
	}
	return steps.Env{
		Snapshot: in.snapshot,
		Agents: &agent.Driver{
			Program: in.program, Slots: make(agent.Slots, sideBySide), Sessions: sessions, Folder: folder,
			Budget: &agent.Budget{MaxSteps: s.MaxSteps, MaxCost: s.MaxCost},
			Gate:   gate.Gate{Config: in.config.Policy, Env: r.Env}, Exempt: s.EnvExempt, Silence: s.Silence,
		},
		Workspaces: &workspace.Pool{Folder: folder, Repository: in.repository, Snapshot: in.snapshot, Proxy: r.proxy(in, run), Sandbox: sandbox.Spec{
			Level: in.level, Limits: s.Limits(), AgentNeeds: []string{in.program.Path, folder.Dir, string(run)},
			Readable: s.Readable, Variables: s.Variables, Exempt: s.EnvExempt, Env: r.Env, Masker: in.repository.Masker,
		}},
	}, nil
}

// connection is one line of a run's log of the network.
type connection struct {
	Time    time.Time `json:"time"`
	Address string    `json:"address"`
	Made    bool      `json:"connected"`
	Reason  string    `json:"reason,omitempty"` // why it was not made
}

// proxy returns the way out of a run's sandboxes, which admits nothing unless the user has named it.
func (r Runner) proxy(in input, run artifacts.Folder) *egress.Proxy {
	return egress.New(in.settings.Egress(), r.Env, func(address string, refusal error) error {
		mask := in.repository.Masker.Text
		line := connection{Time: time.Now().UTC(), Address: mask(fmt.Sprintf("%.300s", address)), Made: refusal == nil}
		if refusal != nil {
			line.Reason = mask(refusal.Error())
		}
		return run.AppendJSON(artifacts.NetworkFile, line)
	})
}

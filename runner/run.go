package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"seconder/artifacts"
	"seconder/gate"
	"seconder/runner/internal/agent"
	"seconder/runner/internal/repo"
	"seconder/runner/internal/sandbox"
	"seconder/runner/internal/steps"
	"seconder/runner/internal/workspace"
)

// Do takes a Job to its end, and returns its Record whatever happens. It calls
// started once the run is stored, and progress for each event from then on.
func (r Runner) Do(ctx context.Context, job Job, started func(*artifacts.Record), progress func(artifacts.Event)) *artifacts.Record {
	record, err := r.do(ctx, job, started, progress)
	if err != nil {
		return Failure(job.Role, cmp.Or(context.Cause(ctx), err))
	}
	return record
}

// do returns an error if the run did not start.
func (r Runner) do(ctx context.Context, job Job, started func(*artifacts.Record), progress func(artifacts.Event)) (*artifacts.Record, error) {
	if err := r.checkWritable(); err != nil {
		return nil, err
	}
	history, unlock, err := r.resume(ctx, job)
	if err != nil {
		return nil, err
	}
	defer unlock()
	in, work, err := r.prepare(ctx, job, history.Record())
	if err != nil {
		return nil, err
	}
	defer in.snapshot.Close()
	if history.Folder == "" {
		if history.Folder, err = r.Store.Create(in.settings.Artifacts); err != nil {
			return nil, err
		}
		if unlock, err = history.Folder.Lock(ctx, time.Second); err != nil {
			return nil, err
		}
		defer unlock()
		history.ID, history.Repository = history.Folder.ID(), in.repository.Top
	}
	services, err := r.services(in, history.Folder)
	if err != nil {
		return nil, err
	}
	defer services.Workspaces.Folder.Close()

	ctx, stop := watch(ctx, history.Folder)
	defer stop(nil)
	timeout := in.settings.Timeout
	services.Deadline = steps.NewDeadline(timeout, func() { stop(fmt.Errorf("timed out after %s; allow more with --timeout", timeout)) })
	defer services.Deadline.Pause()
	recorder := &recorder{
		history: history, services: services, job: in.job, stop: stop, started: started, progress: progress,
		common: artifacts.Round{Asked: time.Now().UTC(), Model: joinNames(in.models), Containment: string(in.engine.level)},
	}
	work.do(ctx, recorder)
	return recorder.finish(), nil
}

// resume locks the run that a reply continues. For a new run it returns an empty History.
func (r Runner) resume(ctx context.Context, job Job) (_ *artifacts.History, unlock func(), err error) {
	if job.Reply == "" {
		return &artifacts.History{Header: artifacts.Header{Role: job.Role, Repository: r.Dir}}, func() {}, nil
	}
	history, unlock, err := lockHistory(ctx, job.Reply)
	if err == nil && history.Record().Status == artifacts.Violation {
		unlock()
		return nil, nil, fmt.Errorf("run %s ended in a violation and cannot be continued; start a new one", history.ID)
	}
	return history, unlock, err
}

// lockHistory reads a run in order to change it.
func lockHistory(ctx context.Context, folder artifacts.Folder) (_ *artifacts.History, unlock func(), err error) {
	if unlock, err = folder.Lock(ctx, time.Second); err != nil {
		return nil, nil, err
	}
	history, err := folder.History()
	if err != nil {
		unlock()
	}
	return history, unlock, err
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
			Program: in.engine.program, Slots: in.engine.slots, Sessions: sessions, Folder: folder,
			Budget: &agent.Budget{MaxSteps: s.MaxSteps, MaxCost: s.MaxCost},
			Gate:   gate.Gate{Config: in.config.Policy, Env: r.Env}, Exempt: s.EnvExempt, Silence: s.Silence,
		},
		Workspaces: &workspace.Pool{Folder: folder, Repository: in.repository, Snapshot: in.snapshot, Proxy: r.proxy(in, run), Sandbox: sandbox.Spec{
			Level: in.engine.level, Limits: in.limits(), AgentNeeds: []string{in.engine.program.Path, folder.Dir, string(run)},
			Readable: s.Readable, Variables: s.Variables, Exempt: s.EnvExempt, Env: r.Env, Masker: in.repository.Masker,
		}},
	}, nil
}

// watch returns the context of a run, which seconder drop ends.
func watch(ctx context.Context, run artifacts.Folder) (context.Context, context.CancelCauseFunc) {
	ctx, stop := context.WithCancelCause(ctx)
	agent.Every(ctx, 100*time.Millisecond, func() {
		if run.Stopped() {
			stop(errors.New("stopped and deleted by seconder drop"))
		}
	})
	return ctx, stop
}

package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"seconder/artifacts"
	"seconder/gate/policy"
	"seconder/internal/environ"
	"seconder/internal/secret"
	"seconder/runner/internal/opencode"
	"seconder/runner/internal/repo"
	"seconder/runner/internal/sandbox"
	"seconder/runner/settings"
)

// input is a Job with all that has been looked up for it.
type input struct {
	job        Job
	past       *artifacts.Record // of the earlier rounds; empty for a new run
	precedents precedents
	config     *settings.Config
	settings   settings.Settings

	program           *opencode.Program
	models, fallbacks []opencode.Model
	level             sandbox.Level
	levelErr          error // why level is not the one that was asked for; agents that only read are safe at any

	repository *repo.Repo
	span       repo.Span
	snapshot   *repo.Snapshot
}

// work is what a role has made of an input.
type work struct {
	preview func() (*Preview, error)
	do      func(context.Context, *recorder) // takes one round or more
}

// prepare checks a Job, and calls use while it holds the snapshot and the lock of the run that a reply continues.
// Up to then it calls no model and stores nothing, so an error leaves that run as it was.
func (r Runner) prepare(ctx context.Context, job Job, use func(*artifacts.History, input, work) error) (err error) {
	history := &artifacts.History{Header: artifacts.Header{Role: job.Role, Repository: r.Dir}}
	if job.Reply != "" {
		var unlock func()
		if history, unlock, err = lockHistory(ctx, job.Reply); err != nil {
			return err
		}
		defer unlock()
	}
	in, err := r.lookUp(ctx, job, history.Record())
	if in.snapshot != nil {
		defer in.snapshot.Close()
	}
	var w work
	switch {
	case err != nil:
	case job.Prove:
		w, err = prove(ctx, in)
	case job.Role == artifacts.Builder:
		w, err = r.build(ctx, in)
	case job.Role == artifacts.Inspector:
		w, err = inspect(ctx, in)
	default:
		w, err = review(ctx, in)
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return use(history, in, w)
}

// lookUp may return a snapshot also with an error. The caller closes it.
func (r Runner) lookUp(ctx context.Context, job Job, past *artifacts.Record) (in input, err error) {
	if past.Status == artifacts.Violation {
		return in, fmt.Errorf("run %s ended in a violation and cannot be continued; start a new one", past.ID)
	}
	in = input{job: job, past: past}
	if in.repository, err = repo.Open(ctx, past.Repository, r.Env); err != nil {
		return in, err
	}
	if in.span, err = findSpan(ctx, in.repository, job); err != nil {
		return in, err
	}
	if in.config, err = r.configure(ctx, in.repository, in.span.Base, job.Config); err != nil {
		return in, err
	}
	in.settings = in.config.For(string(job.Role), job.Flags)
	in.repository.Exempt, in.repository.Ignore = in.settings.EnvExempt, in.settings.Ignore
	if err := r.checkPlaces(in.repository, in.settings.Artifacts); err != nil {
		return in, err
	}

	// These are slow, so they run side by side.
	var modelErr, listErr error
	var group sync.WaitGroup
	group.Go(func() { in.level, in.levelErr = chooseLevel(ctx, sandbox.Level(in.settings.Containment), r.Env) })
	group.Go(func() { in.precedents, listErr = r.runsOf(in.repository.Top) })
	group.Go(func() {
		if in.program, modelErr = opencode.Find(ctx, r.Env); modelErr != nil || job.Prove {
			return
		}
		in.program.Masker, in.program.Dir = in.repository.Masker, r.Dir
		if in.models, modelErr = findModels(ctx, in.program, job, in.settings.Models); modelErr == nil && len(in.settings.Fallbacks) > 0 {
			in.fallbacks, modelErr = findModels(ctx, in.program, job, in.settings.Fallbacks)
		}
	})
	span := in.span
	if job.Role != artifacts.Inspector {
		span.Base = "" // It works on the files, not on a change.
	}
	if in.snapshot, err = in.repository.SnapshotOf(ctx, span); err == nil {
		err = in.snapshot.CopyObjects(ctx) // Nothing that the user does meanwhile can then spoil the run.
	}
	group.Wait()
	err = cmp.Or(modelErr, err, listErr, in.maskSecrets())
	return in, err
}

// configure reads the user's config and the repository's. That is read from
// the base: a change must not choose the terms of its own inspection.
func (r Runner) configure(ctx context.Context, repository *repo.Repo, base, file string) (*settings.Config, error) {
	config, err := settings.Load(r.Env, file)
	if err != nil {
		return nil, err
	}
	toml, err := repository.Committed(ctx, base, policy.RepositoryFile)
	if err != nil {
		return nil, err
	}
	return config, config.Tighten(policy.RepositoryFile, toml)
}

// chooseLevel returns the wanted level, or else the best that works here together with the reason.
func chooseLevel(ctx context.Context, want sandbox.Level, env environ.Vars) (sandbox.Level, error) {
	level, err := sandbox.Choose(ctx, want, env)
	if err != nil && want != "" {
		level, _ = sandbox.Choose(ctx, "", env)
	}
	return cmp.Or(level, sandbox.None), err
}

// maskSecrets masks all that the user typed, once the providers' keys are known. The commands
// that will run keep their secrets, which those of an earlier round must get back.
func (in *input) maskSecrets() error {
	m, job := in.repository.Masker, &in.job
	job.Plan, job.Message, in.settings.Focus = job.Plan.Masked(m), m.Text(job.Message), m.Text(in.settings.Focus)
	for _, flag := range []**string{&job.Flags.Focus, &job.Flags.Setup, &job.Flags.Proof} {
		if *flag != nil {
			*flag = new(m.Text(**flag))
		}
	}
	for flag, command := range map[string]*string{"setup": &in.settings.Setup, "proof": &in.settings.Proof} {
		if *command, _ = m.Restore(secret.None, *command); job.Reply != "" && secret.HasMask(*command) {
			return fmt.Errorf("this run's --%s held a secret, which was not stored; give --%[1]s again", flag)
		}
	}
	return nil
}

// checkPlaces keeps seconder's own files out of the repository, where they would become part of the next change.
func (r Runner) checkPlaces(repository *repo.Repo, artifactsDir string) error {
	for _, place := range []struct{ what, path, remedy string }{
		{"artifacts directory", artifactsDir, "choose one outside it"},
		{"the state folder", string(r.Store), "set XDG_STATE_HOME to a folder outside it"},
		{"the cache folder", string(r.workRoot()), "set XDG_CACHE_HOME to a folder outside it"},
	} {
		if place.path != "" && repository.Holds(place.path) {
			return fmt.Errorf("%s %q is inside the repository; %s", place.what, place.path, place.remedy)
		}
	}
	return nil
}

// checkWritable names every variable whose folder cannot be written, as inside another agent's sandbox.
func (r Runner) checkWritable() error {
	var errs []error
	for _, place := range []struct{ variable, dir string }{
		{"TMPDIR", cmp.Or(r.Env.Get("TMPDIR"), os.TempDir())},
		{"XDG_CACHE_HOME", filepath.Join(r.Env.CacheHome(), "seconder")},
		{"XDG_STATE_HOME", filepath.Join(r.Env.StateHome(), "opencode")},
		{"XDG_DATA_HOME", filepath.Join(r.Env.DataHome(), "opencode")},
	} {
		dir := place.dir
		trial, err := os.MkdirTemp(dir, ".seconder-")
		for errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
			dir = filepath.Dir(dir)
			trial, err = os.MkdirTemp(dir, ".seconder-")
		}
		if err == nil {
			_ = os.Remove(trial)
		} else if errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrPermission) {
			errs = append(errs, fmt.Errorf("%s is read-only; set %s to a folder that you can write", dir, place.variable))
		}
	}
	return errors.Join(errs...)
}

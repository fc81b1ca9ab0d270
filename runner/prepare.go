package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"seconder/artifacts"
	"seconder/gate/policy"
	"seconder/runner/opencode"
	"seconder/runner/repo"
	"seconder/runner/sandbox"
)

// prepare checks a job and takes its Snapshot. It calls no model and stores
// nothing, so an error leaves an earlier run as it was. Close the run.
func (r Runner) prepare(ctx context.Context, job Job) (*Run, error) {
	run := &Run{runner: r, job: job, record: &artifacts.Record{Repository: r.Dir}}
	for _, step := range []func(context.Context) error{
		run.resume, run.openRepository, run.configure, run.checkPlaces, run.checkApproval, run.gather, run.readSubject,
	} {
		if err := step(ctx); err != nil {
			run.close()
			return nil, cmp.Or(context.Cause(ctx), err)
		}
	}
	return run, nil
}

// resume takes over the run that a reply continues.
func (r *Run) resume(ctx context.Context) (err error) {
	if r.folder = r.job.Reply; r.folder == "" {
		return nil
	}
	if r.release, err = r.folder.Claim(ctx, time.Second); err != nil {
		return err
	}
	if r.record, err = r.folder.Claimed(); err != nil {
		return err
	}
	if r.record.Status == artifacts.Violation {
		return fmt.Errorf("run %s ended in a violation and cannot be continued; start a new one", r.record.ID)
	}
	return nil
}

func (r *Run) openRepository(ctx context.Context) (err error) {
	if r.repository, err = repo.Open(ctx, r.record.Repository, r.runner.Env); err != nil {
		return err
	}
	// A reply goes on with the same change, even if the user has committed it since.
	if r.base = r.record.Base; r.base == "" || r.job.Role != artifacts.Inspector {
		r.base, err = r.repository.Base(ctx, r.job.Base)
	}
	return err
}

// configure lays the flags over the repository's config, the user's and the defaults.
func (r *Run) configure(ctx context.Context) (err error) {
	if r.config, err = policy.Load(r.runner.Env, r.job.Config); err != nil {
		return err
	}
	// The change under inspection must not choose its own terms.
	toml, err := r.repository.Committed(ctx, r.base, policy.RepositoryFile)
	if err != nil {
		return err
	}
	if err := r.config.Tighten(policy.RepositoryFile, toml); err != nil {
		return err
	}
	s := r.job.Flags.Or(r.config.RunFor(string(r.job.Role))).Or(Defaults())
	s.Inspect = r.job.Role == artifacts.Builder && (s.Inspect || r.job.Flags.InspectModel != "") && !r.job.NoInspect
	if s.Inspect {
		s.Rounds = cmp.Or(s.Rounds, InspectedRounds)
	}
	r.settings, r.repository.Exempt = s, s.EnvExempt
	return nil
}

func (r *Run) checkPlaces(context.Context) error {
	for _, place := range []struct{ what, path, remedy string }{
		{"artifacts directory", r.settings.Artifacts, "choose one outside it"},
		{"the state folder", string(r.runner.Store), "set XDG_STATE_HOME to a folder outside it"},
		{"the cache folder", string(r.runner.workRoot()), "set XDG_CACHE_HOME to a folder outside it"},
	} {
		if place.path != "" && r.repository.Holds(place.path) {
			return fmt.Errorf("%s %q is inside the repository; %s", place.what, place.path, place.remedy)
		}
	}
	return nil
}

// gather does the three slow things side by side.
func (r *Run) gather(ctx context.Context) error {
	var modelErr, sandboxErr, snapshotErr error
	var group sync.WaitGroup
	group.Go(func() { modelErr = r.chooseModels(ctx) })
	group.Go(func() { sandboxErr = r.chooseLevel(ctx) })
	r.snapshot, snapshotErr = r.repository.Snapshot(ctx)
	group.Wait()
	return cmp.Or(sandboxErr, modelErr, snapshotErr)
}

func (r *Run) chooseModels(ctx context.Context) (err error) {
	if r.program, err = opencode.Find(ctx, r.runner.Env); err != nil {
		return err
	}
	names := r.settings.Models
	if r.job.Reply != "" && len(r.job.Flags.Models) == 0 {
		names = strings.Split(r.record.Model, ", ") // A default that has changed since must not get the conversation.
	}
	if r.models, err = r.findModels(ctx, names); err != nil {
		return err
	}
	if r.job.Role != artifacts.Builder {
		r.judges = r.models
		return nil
	}
	switch {
	case len(r.models) > 1:
		return errors.New("a build takes one model; give one --model, and name the inspector with --inspect-model")
	case r.settings.Inspect && r.settings.InspectModel != "":
		r.judges, err = r.findModels(ctx, []string{r.settings.InspectModel})
	case r.settings.Inspect:
		r.judges = r.models
	}
	return err
}

func (r *Run) findModels(ctx context.Context, names []string) ([]opencode.Model, error) {
	if len(names) == 0 {
		names = []string{""} // OpenCode's configured default.
	}
	var models []opencode.Model
	for _, name := range names {
		model, err := r.program.Model(ctx, name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(modelNames(models), model.Name) {
			models = append(models, model)
		}
	}
	return models, nil
}

func modelNames(models []opencode.Model) []string {
	names := make([]string, len(models))
	for i, model := range models {
		names[i] = model.Name
	}
	return names
}

// chooseLevel insists on a sandbox for a builder. The other roles are safe without one, and take what there is.
func (r *Run) chooseLevel(ctx context.Context) (err error) {
	r.level, err = sandbox.Choose(ctx, sandbox.Level(r.settings.Containment), r.runner.Env)
	if err != nil && r.job.Role != artifacts.Builder {
		r.level, err = sandbox.Choose(ctx, sandbox.None, r.runner.Env)
	}
	return err
}

// readSubject works out what the first turn is sent, and that it fits.
func (r *Run) readSubject(ctx context.Context) (err error) {
	r.tree = r.snapshot.Tree
	switch r.job.Role {
	case artifacts.Builder:
		return r.readTask(ctx)
	case artifacts.Inspector:
		if r.changes, err = r.readChange(ctx); err != nil {
			return err
		}
	}
	_, err = r.promptRoom()
	return err
}

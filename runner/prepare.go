package runner

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"seconder/artifacts"
	"seconder/gate/policy"
	"seconder/runner/internal/agent"
	"seconder/runner/internal/opencode"
	"seconder/runner/internal/repo"
	"seconder/runner/internal/sandbox"
	"seconder/runner/settings"
)

// input is what a Job needs that has been looked up for it. Nothing changes it afterwards.
type input struct {
	job      Job
	past     *artifacts.Record // of the earlier rounds; empty for a new run
	config   *settings.Config
	settings settings.Settings

	precedents precedents

	engine            Engine
	models, fallbacks []opencode.Model

	repository *repo.Repo
	span       repo.Span
	snapshot   *repo.Snapshot
}

// work is what a role has made of an input.
type work struct {
	preview Preview
	do      func(context.Context, *recorder) // takes one round or more
}

// prepare checks a Job and takes its snapshot. It calls no model and stores
// nothing, so an error leaves an earlier run as it was. Close the snapshot.
func (r Runner) prepare(ctx context.Context, job Job, past *artifacts.Record) (in input, w work, err error) {
	in = input{job: job, past: past}
	if in.repository, err = repo.Open(ctx, past.Repository, r.Env); err != nil {
		return in, w, err
	}
	if in.span, err = findSpan(ctx, in.repository, job); err != nil {
		return in, w, err
	}
	if in.config, err = r.configure(ctx, in.repository, in.span.Base, job.Config); err != nil {
		return in, w, err
	}
	in.settings = in.config.For(string(job.Role), job.Flags)
	in.repository.Exempt, in.repository.Ignore = in.settings.EnvExempt, in.settings.Ignore
	if err := r.checkPlaces(in.repository, in.settings.Artifacts); err != nil {
		return in, w, err
	}

	// These are slow, so they run side by side.
	var modelErr, listErr error
	var group sync.WaitGroup
	in.engine.slots = make(agent.Slots, sideBySide)
	group.Go(func() {
		in.engine.level, in.engine.shortfall = chooseLevel(ctx, sandbox.Level(in.settings.Containment), r.Env)
	})
	group.Go(func() {
		if in.engine.program, modelErr = opencode.Find(ctx, r.Env); modelErr == nil && !job.Prove {
			in.engine.program.Masker, in.engine.program.Dir = in.repository.Masker, r.Dir
			if in.models, modelErr = in.findModels(ctx, in.settings.Models); modelErr == nil && len(in.settings.Fallbacks) > 0 {
				in.fallbacks, modelErr = in.findModels(ctx, in.settings.Fallbacks)
			}
		}
	})
	group.Go(func() { in.precedents, listErr = r.runsOf(in.repository.Top) })
	in.snapshot, err = takeSnapshot(ctx, in)
	if group.Wait(); err != nil {
		return in, w, cmp.Or(modelErr, err)
	}

	switch in, err = in.maskSecrets(); {
	case modelErr != nil, listErr != nil, err != nil:
		err = cmp.Or(modelErr, listErr, err)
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
		_ = in.snapshot.Close()
	}
	return in, w, err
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

// Package runner takes a Job through the rounds of a run. Start with Runner.Do;
// review.go, inspect.go and build.go each tell what one role does. The other
// methods of Runner work on stored runs.
package runner

import (
	"context"
	"errors"
	"path/filepath"

	"seconder/artifacts"
	"seconder/internal/environ"
	"seconder/runner/internal/repo"
	"seconder/runner/internal/workspace"
)

// Runner is where runs are started from.
type Runner struct {
	Self  string // seconder's binary
	Dir   string
	Env   environ.Vars
	Store artifacts.Store
	Given bool // the Store was named, and may come from another machine: all its runs count as this repository's

	apart string // for a trial, what is added to the names of its folders
}

// New returns a Runner with the user's own Store.
func New(self, dir string, env environ.Vars) Runner {
	return Runner{Self: self, Dir: dir, Env: env, Store: artifacts.Store(filepath.Join(env.StateHome(), "seconder", "runs"))}
}

// workRoot holds the checkouts and scratch files of runs, in a folder for each id.
func (r Runner) workRoot() workspace.Root {
	return workspace.Root(filepath.Join(r.Env.CacheHome(), "seconder", "work"+r.apart))
}

// List returns the runs of the repository, newest first: of every repository if all is set, or outside one.
func (r Runner) List(ctx context.Context, all bool) ([]artifacts.Record, error) {
	if !all {
		if repository, err := repo.Open(ctx, r.Dir, r.Env); err == nil {
			return r.runsOf(repository.Top)
		}
	}
	return r.Store.List("")
}

func (r Runner) runsOf(repository string) ([]artifacts.Record, error) {
	if r.apart != "" {
		return nil, nil
	} else if r.Given {
		repository = ""
	}
	return r.Store.List(repository)
}

// Find returns the run that an id, the start of one, or "last" names.
func (r Runner) Find(ctx context.Context, name string) (artifacts.Folder, error) {
	if name != "last" {
		return r.Store.Find(name)
	}
	records, err := r.List(ctx, false)
	if err != nil {
		return "", err
	}
	if len(records) == 0 {
		return "", errors.New("there is no run in this repository yet; seconder list --all shows those of others")
	}
	return r.Store.Folder(records[0].ID), nil
}

// Failure is the Record of a job that err kept from starting.
func Failure(role artifacts.Role, err error) *artifacts.Record {
	record := &artifacts.Record{Format: artifacts.Format, Role: role, Status: artifacts.Failed, Error: err.Error(), Cause: artifacts.BadInput}
	record.Empty = errors.Is(err, ErrNoChange)
	if _, ok := errors.AsType[*repo.ConflictError](err); ok {
		record.Cause = artifacts.Conflict
	} else if errors.Is(err, ErrNoApproval) {
		record.Cause = artifacts.NoApproval
	}
	return record
}

// Package runner takes a Job through the rounds of a run. Start with Runner.Do;
// review.go, inspect.go and build.go each tell what one role does. The other
// methods of Runner work on stored runs.
package runner

import (
	"context"
	"errors"
	"path/filepath"
	"time"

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

	trial string // the suffix of the folders in which a trial's run is kept apart; "" for any other run
}

// New returns a Runner with the user's own Store.
func New(self, dir string, env environ.Vars) Runner {
	return Runner{Self: self, Dir: dir, Env: env, Store: artifacts.Store(filepath.Join(env.StateHome(), "seconder", "runs"))}
}

// workRoot holds the checkouts and scratch files of runs, in a folder for each id.
func (r Runner) workRoot() workspace.Root {
	return workspace.Root(filepath.Join(r.Env.CacheHome(), "seconder", "work"+r.trial))
}

// List returns the runs of the repository, newest first: of every repository if all is set, or outside one.
func (r Runner) List(ctx context.Context, all bool) ([]artifacts.Entry, error) {
	if all {
		return r.Store.Entries("")
	}
	return r.Store.Entries(r.scope(ctx))
}

// scope is the repository whose runs count here, or "" for all.
func (r Runner) scope(ctx context.Context) string {
	if repository, err := repo.Open(ctx, r.Dir, r.Env); err == nil && !r.Given {
		return repository.Top
	}
	return ""
}

// Find returns the run that an id, the start of one, or "last" names.
func (r Runner) Find(ctx context.Context, name string) (artifacts.Folder, error) {
	if name != "last" {
		return r.Store.Find(name)
	}
	last, err := r.Store.Last(r.scope(ctx))
	if err == nil && last == "" {
		err = errors.New("there is no run in this repository yet; seconder list --all shows those of others")
	}
	return last, err
}

// findRecord is Find, and reads the run's Record.
func (r Runner) findRecord(ctx context.Context, name string) (*artifacts.Record, error) {
	folder, err := r.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	return folder.Record()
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

// HooksDir returns the folder from which git runs the repository's hooks.
func (r Runner) HooksDir(ctx context.Context) (string, error) {
	repository, err := repo.Open(ctx, r.Dir, r.Env)
	if err != nil {
		return "", err
	}
	return repository.HooksDir(ctx)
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

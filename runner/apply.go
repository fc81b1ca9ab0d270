package runner

import (
	"context"
	"errors"
	"fmt"

	"seconder/artifacts"
	"seconder/runner/internal/repo"
)

// Merge says how a patch is to be merged.
type Merge struct {
	Undo      bool // take it back instead
	Conflicts bool // write conflict markers rather than stop
	Force     bool // even if the run failed or was a violation
}

// Applied is what Apply did.
type Applied struct {
	Record     *artifacts.Record
	Repository string
	Paths      []string // the files that it changed, which with Conflicts can come with an error
}

// Apply merges a build's patch into the user's files, or takes back all that the run has put there.
func (r Runner) Apply(ctx context.Context, folder artifacts.Folder, how Merge) (done Applied, err error) {
	history, unlock, err := lockHistory(ctx, folder)
	if err != nil {
		return done, err
	}
	defer unlock()
	candidate, record := history.Delivered()
	if err := how.check(record); err != nil {
		return done, err
	}
	repository, err := r.target(ctx, record)
	if err != nil {
		return done, err
	}
	done = Applied{Record: record, Repository: repository.Top}
	undoFile := folder.Path(artifacts.UndoFile)
	if how.Undo {
		done.Paths, err = repository.Undo(ctx, undoFile)
	} else {
		done.Paths, err = repository.Apply(ctx, record.Patch, undoFile, how.Conflicts)
	}
	conflict, _ := errors.AsType[*repo.ConflictError](err)
	switch {
	case conflict != nil && how.Undo:
		return done, fmt.Errorf("%w, which you have edited since; nothing was changed. Take those edits back first", err)
	case conflict != nil && !how.Conflicts:
		return done, fmt.Errorf("%w; nothing was changed. Add --conflicts to get markers in the files", err)
	case conflict != nil:
		err = fmt.Errorf("%w; settle the markers, and take what could not be marked from seconder show %s --patch", err, record.ID)
	case err != nil:
		return done, err
	}
	// A conflict that could not be marked has left some of the work out of the files.
	if history.Applied = ""; !how.Undo && (conflict == nil || len(conflict.Marked) == len(conflict.Paths)) {
		history.Applied = candidate.Patch
	}
	return done, errors.Join(err, history.Save())
}

// target is the repository that the user is in, if it is the run's or shares its history; outside any, the run's own.
func (r Runner) target(ctx context.Context, record *artifacts.Record) (*repo.Repo, error) {
	here, err := repo.Open(ctx, r.Dir, r.Env)
	if err != nil {
		return repo.Open(ctx, record.Repository, r.Env)
	}
	return here, checkRelated(ctx, here, record)
}

// checkRelated accepts the run's own repository, and its worktrees and clones.
func checkRelated(ctx context.Context, here *repo.Repo, record *artifacts.Record) error {
	if here.Top == record.Repository {
		return nil
	}
	if _, err := here.Base(ctx, record.Head); err != nil || record.Head == "" {
		return fmt.Errorf("run %s was made in %s, which this repository shares no history with; use it there", record.ID, record.Repository)
	}
	return nil
}

func (how Merge) check(record *artifacts.Record) error {
	switch {
	case how.Undo && record.Role == artifacts.Builder:
		return nil
	case record.Patch == "":
		return noPatch(record)
	case !how.Force && record.Status != artifacts.Finished:
		return fmt.Errorf("run %s did not finish (%s); read its patch with seconder show %[1]s --patch, and add --force if you want it", record.ID, record.Status)
	}
	return nil
}

func noPatch(record *artifacts.Record) error {
	return fmt.Errorf("run %s has no patch; only a build that changed a file has one, and seconder list shows the builds", record.ID)
}

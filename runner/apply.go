package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"seconder/artifacts"
	"seconder/runner/internal/repo"
)

// Merge says how a patch is to be merged.
type Merge struct {
	Model     string   // the builder, if not the chosen one
	Paths     []string // only these files and folders, as absolute paths
	Undo      bool     // take it back instead
	Conflicts bool     // write conflict markers rather than stop
	Force     bool     // even if the run failed or was a violation
}

// Applied is what Apply did.
type Applied struct {
	Record     *artifacts.Record
	Repository string
	Files      []artifacts.FileStat // those that it changed, which with Conflicts can come with an error
	Whole      bool                 // nothing of the patch is left to apply
}

// Apply merges a build's patch into the user's files, or takes back all that the run has put there.
func (r Runner) Apply(ctx context.Context, folder artifacts.Folder, how Merge) (done Applied, err error) {
	history, unlock, err := lockHistory(ctx, folder)
	if err != nil {
		return done, err
	}
	defer unlock()
	record, err := history.Delivered().Of(how.Model)
	if err != nil {
		return done, err
	}
	if err := how.check(record); err != nil {
		return done, err
	}
	repository, err := r.target(ctx, record, how)
	if err != nil {
		return done, err
	}
	paths, _, err := relativePaths(repository.Top, how.Paths)
	if err != nil {
		return done, err
	}
	done = Applied{Record: record, Repository: repository.Top}
	logs := repo.UndoLogs{Prefix: folder.Path(artifacts.UndoFile), Origin: record.Repository}
	if how.Undo {
		done.Files, err = repository.Undo(ctx, logs)
	} else {
		var applied repo.Applied
		applied, err = repository.Apply(ctx, record.Patch, logs, repo.ApplyOptions{Paths: paths, Markers: how.Conflicts})
		done.Files, done.Whole = applied.Files, applied.Whole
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
	if history.Applied = ""; done.Whole {
		history.Applied, _ = filepath.Rel(string(folder), record.Patch) // It lies in the folder.
	}
	return done, errors.Join(err, history.Save())
}

// Recover rolls back any apply that was killed, and returns a sentence about each.
func (r Runner) Recover(ctx context.Context) []string { return repo.Recover(ctx, r.Env) }

// target is the repository that the user is in, if it is the run's or shares its history; outside any, the run's own.
func (r Runner) target(ctx context.Context, record *artifacts.Record, how Merge) (*repo.Repo, error) {
	here, err := repo.Open(ctx, r.Dir, r.Env)
	if err != nil {
		return repo.Open(ctx, record.Repository, r.Env)
	}
	// Before its first commit, a repository that has moved cannot be known by its history.
	if _, err := os.Stat(record.Repository); err != nil && how.Undo && record.Head == "" {
		return here, nil
	}
	return here, checkRelated(ctx, here, record)
}

// checkRelated accepts the run's own repository, and its worktrees and clones.
func checkRelated(ctx context.Context, here *repo.Repo, record *artifacts.Record) error {
	if here.Top == record.Repository {
		return nil
	}
	if _, err := here.Resolve(ctx, Target{Base: record.Head}); err != nil || record.Head == "" {
		return fmt.Errorf("run %s was made in %s, which this repository shares no history with; use it there", record.ID, record.Repository)
	}
	return nil
}

func (how Merge) check(record *artifacts.Record) error {
	switch {
	case how.Undo && len(how.Paths) > 0:
		return errors.New("--undo takes back all that the run applied; leave out the paths, and then apply those that you want")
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

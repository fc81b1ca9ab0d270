package runner

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"seconder/artifacts"
	"seconder/runner/repo"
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

// Apply merges a build's patch into the user's files, or takes the last merged one back.
func (r Runner) Apply(ctx context.Context, folder artifacts.Folder, how Merge) (done Applied, err error) {
	release, err := folder.Claim(ctx, time.Second)
	if err != nil {
		return done, err
	}
	defer release()
	record, err := folder.Claimed()
	if err == nil {
		err = how.check(record)
	}
	if err != nil {
		return done, err
	}
	repository, err := r.target(ctx, record)
	if err != nil {
		return done, err
	}
	done = Applied{Record: record, Repository: repository.Top}
	if how.Undo {
		if done.Paths, err = repository.Undo(ctx, folder.Path(record.LastApplied)); err != nil {
			return done, err
		}
		record.Applied, record.LastApplied = false, ""
		return done, folder.Save(record)
	}
	done.Paths, err = repository.Apply(ctx, record.Patch, how.Conflicts)
	if len(done.Paths) > 0 {
		record.LastApplied = strings.TrimPrefix(record.Patch, string(folder)+string(filepath.Separator))
	} else if err != nil {
		return done, err
	}
	// A conflict that could not be marked has left some of the work out of the files.
	conflict, _ := errors.AsType[*repo.ConflictError](err)
	record.Applied = err == nil || conflict != nil && len(conflict.Marked) == len(conflict.Paths)
	return done, errors.Join(err, folder.Save(record))
}

// target is the repository that the user is in, if it is the run's or shares its history; outside any, the run's own.
func (r Runner) target(ctx context.Context, record *artifacts.Record) (*repo.Repo, error) {
	here, err := repo.Open(ctx, r.Dir, r.Env)
	if err != nil {
		return repo.Open(ctx, record.Repository, r.Env)
	}
	if here.Top == record.Repository {
		return here, nil
	}
	if _, err := here.Base(ctx, record.Head); err != nil || record.Head == "" {
		return nil, fmt.Errorf("run %s was built for %s, which this repository has no history with; apply it there", record.ID, record.Repository)
	}
	return here, nil
}

func (how Merge) check(record *artifacts.Record) error {
	switch {
	case how.Undo && record.LastApplied == "":
		return repo.ErrNotApplied
	case how.Undo:
		return nil
	case record.Patch == "":
		return noPatch(record)
	case !how.Force && record.Status != artifacts.Finished:
		return fmt.Errorf("run %s did not finish (%s); read its patch with seconder show %[1]s --patch, and add --force if you want it", record.ID, record.Status)
	}
	return nil
}

func noPatch(record *artifacts.Record) error {
	return fmt.Errorf("run %s has no patch; only a build that changed a file has one", record.ID)
}

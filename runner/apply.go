package runner

import (
	"context"
	"errors"
	"fmt"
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

// Apply merges a build's patch into the files of the repository that it was
// built for. It returns the run's Record and the paths that it changed.
func (r Runner) Apply(ctx context.Context, folder artifacts.Folder, how Merge) (*artifacts.Record, []string, error) {
	release, err := folder.Claim(ctx, time.Second)
	if err != nil {
		return nil, nil, err
	}
	defer release()
	record, err := folder.Claimed()
	if err == nil {
		err = how.check(record)
	}
	if err != nil {
		return nil, nil, err
	}
	repository, err := repo.Open(ctx, record.Repository, r.Env)
	if err != nil {
		return nil, nil, err
	}
	var paths []string
	if how.Undo {
		paths, err = repository.Undo(ctx, record.Patch)
	} else {
		paths, err = repository.Apply(ctx, record.Patch, how.Conflicts)
	}
	if err != nil && len(paths) == 0 {
		return record, nil, err
	}
	record.Applied = !how.Undo
	return record, paths, errors.Join(err, folder.Save(record))
}

func (how Merge) check(record *artifacts.Record) error {
	switch {
	case record.Patch == "":
		return noPatch(record)
	case !how.Undo && !how.Force && record.Status != artifacts.Finished:
		return fmt.Errorf("run %s did not finish (%s); read its patch with seconder show %[1]s --patch, and add --force if you want it", record.ID, record.Status)
	}
	return nil
}

func noPatch(record *artifacts.Record) error {
	return fmt.Errorf("run %s has no patch; only a build that changed a file has one", record.ID)
}

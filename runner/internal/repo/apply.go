package repo

import (
	"context"
	"errors"
	"slices"
)

// Apply merges a saved patch three-way into the user's files, and returns those
// that it changed: none, if the patch is there already. On a conflict it returns
// a *ConflictError and changes nothing; with markers it also writes all that it can.
// It notes what it did in an undo log, one for each work tree, whose name starts with logs.
func (r *Repo) Apply(ctx context.Context, file, logs string, markers bool) ([]string, error) {
	w, err := r.lockFiles(ctx, logs)
	if err != nil {
		return nil, err
	}
	defer w.close()
	if _, err := w.rollBack(ctx); err != nil {
		return nil, err
	}
	outcomes, err := w.plan(ctx, file)
	if err != nil {
		return nil, err
	}
	w.refuseBlocked(outcomes)
	conflict, _ := errors.AsType[*ConflictError](conflicts(outcomes))
	if conflict != nil && !markers {
		return nil, conflict
	}
	swaps := toSwaps(outcomes)
	if err := w.commit(ctx, swaps, undoLog{Applied: slices.Concat(w.log.Applied, swaps), Absent: w.log.Absent}); err != nil {
		return nil, err
	}
	if conflict == nil {
		return swapped(swaps), nil
	}
	for _, o := range outcomes {
		if o.result == marked {
			conflict.Marked = append(conflict.Marked, o.path)
		}
	}
	return swapped(swaps), conflict
}

// plan works out what merging a patch does to the user's files, and changes none.
func (w *userFiles) plan(ctx context.Context, file string) ([]outcome, error) {
	s, err := w.repo.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	base, built, err := s.loadPatch(ctx, file)
	if err != nil {
		return nil, err
	}
	outcomes, _, err := s.merge(ctx, base, s.Tree, built)
	if err != nil {
		return nil, err
	}
	s.git = s.git.streaming()
	return outcomes, s.convert(ctx, w, outcomes)
}

func swapped(swaps []swap) (paths []string) {
	for _, s := range swaps {
		paths = append(paths, s.Path)
	}
	slices.Sort(paths)
	return paths
}

package repo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
)

// ApplyOptions says how a patch is applied.
type ApplyOptions struct {
	Paths   []string // only these files and folders, named from Top
	Markers bool     // on a conflict, write markers and all else that can be written
}

// Applied is what Apply did.
type Applied struct {
	Files []FileStat // none, if the patch was there already
	Whole bool       // all of the patch is in the files, if only between conflict markers
}

// Apply merges a saved patch three-way into the user's files, and notes that in the work tree's undo log.
// On a conflict it returns a *ConflictError. Unless markers were asked for, no error leaves a file changed.
func (r *Repo) Apply(ctx context.Context, file string, logs UndoLogs, options ApplyOptions) (done Applied, err error) {
	w, err := r.lockFiles(ctx, logs)
	if err != nil {
		return done, err
	}
	defer w.close()
	s, err := r.Snapshot(ctx)
	if err != nil {
		return done, err
	}
	defer s.Close()
	var listed errgroup.Group
	listed.Go(func() error { _, err := s.list(ctx, s.Tree); return err }) // The merge will need it.
	outcomes, whole, err := s.mergePart(ctx, file, options.Paths)
	if err = cmp.Or(err, listed.Wait()); err == nil {
		s.git = s.git.streaming()
		err = s.convert(ctx, w, outcomes)
	}
	if err != nil {
		return done, err
	}
	w.refuseBlocked(outcomes)
	conflict := conflictError(outcomes)
	if conflict != nil && !options.Markers {
		return done, conflict
	}
	swaps := toSwaps(outcomes)
	stats, err := w.stat(ctx, s.store, swaps)
	uncommitted, listErr := s.Uncommitted(ctx)
	s.Close() // Now, so that a kill leaves less behind.
	if err := cmp.Or(err, listErr); err != nil {
		return done, err
	}
	losesLines := map[string]bool{}
	for _, stat := range stats {
		losesLines[stat.Path] = stat.Deleted == nil || *stat.Deleted > 0
	}
	for i, swap := range swaps {
		_, unsaved := slices.BinarySearch(uncommitted, swap.Path)
		swaps[i].OnlyCopy = unsaved && swap.Before.Mode != 0 && losesLines[swap.Path]
	}
	if err := w.commit(ctx, swaps, undoLog{Applied: slices.Concat(w.log.Applied, swaps), Absent: w.log.Absent}); err != nil {
		return done, err
	}
	return Applied{stats, whole && !slices.ContainsFunc(outcomes, func(o outcome) bool { return o.result == refused })}, conflict
}

// mergePart merges what a patch does to some paths, or to all. It also reports whether that leaves nothing of the patch to apply.
func (s *Snapshot) mergePart(ctx context.Context, file string, chosen []string) (outcomes []outcome, whole bool, err error) {
	base, built, err := s.loadPatch(ctx, file)
	if err != nil {
		return nil, false, err
	}
	all, _, err := s.merge(ctx, base, s.Tree, built)
	if len(chosen) == 0 {
		return all, true, err
	}
	known := err == nil // The other paths may need a newer git.
	part, err := s.partOfPatch(ctx, base, built, chosen)
	if err == nil {
		outcomes, _, err = s.merge(ctx, base, s.Tree, part)
	}
	return outcomes, known && len(outcomes) == len(all), err
}

// partOfPatch returns base with the changes that built makes to some paths. Either name of a renamed file stands for both.
func (s *Snapshot) partOfPatch(ctx context.Context, base, built string, chosen []string) (string, error) {
	deltas, err := s.rawDeltas(ctx, base, built, "--find-renames")
	files, listErr := s.list(ctx, base)
	if err := cmp.Or(err, listErr); err != nil {
		return "", err
	}
	files = maps.Clone(files)
	for _, name := range chosen {
		found := false
		for _, d := range deltas {
			if d.Within(name) {
				delete(files, d.source())
				files.put(d.Path, d.new)
				found = true
			}
		}
		if !found {
			return "", fmt.Errorf("the patch does not touch %q; seconder show lists the files that it does", name)
		}
	}
	dirs := folders(files)
	for _, d := range deltas {
		if files[d.source()].mode != 0 && dirs[d.source()] {
			return "", fmt.Errorf("the patch turns the file %q into a folder; name that path instead", d.source())
		}
	}
	return s.storeTree(files)
}

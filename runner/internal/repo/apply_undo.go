package repo

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ErrNotApplied is Undo's answer for a patch that Apply has not written.
var ErrNotApplied = errors.New("this patch is not applied here, so there is nothing to undo")

// UndoLogs are a run's undo logs, one for each work tree that it was applied to.
type UndoLogs struct {
	Prefix string // of the paths of their folders
	Origin string // the work tree that the run was made in
}

// undoLog is what a run has done to one work tree. Each list has the oldest swap first.
type undoLog struct {
	Top     string // the work tree, or "" if that is not known
	Inode   int64  // of Top
	Applied []swap
	Absent  []swap // those that Undo did not find in the files; a stash may bring them back
	Pending []swap // those that are being made
}

const logFile = "log"

// moved reports whether the log's work tree is no longer where it was.
func (l undoLog) moved() bool {
	found := stampOf(l.Top)
	return l.Top != "" && (found.mode == 0 || found.inode != l.Inode)
}

// named lists the paths that start with the prefix and a separator.
func (l UndoLogs) named(separator string) (paths []string) {
	entries, _ := os.ReadDir(filepath.Dir(l.Prefix))
	for _, e := range entries {
		if path := filepath.Join(filepath.Dir(l.Prefix), e.Name()); strings.HasPrefix(path, l.Prefix+separator) {
			paths = append(paths, path)
		}
	}
	return paths
}

// openLog reads the work tree's log. If it has none, it takes over that of a work tree that has moved.
func (w *userFiles) openLog(logs UndoLogs) (err error) {
	if err := logs.migrate(w.repo.format, w.repo.Top); err != nil {
		return err
	}
	w.copies = logs.Prefix + "." + pathDigest(w.repo.Top)
	for _, other := range logs.named(".") {
		if log, err := load[undoLog](filepath.Join(other, logFile)); err == nil && log.moved() {
			_ = os.Rename(other, w.copies) // It fails if this work tree has a log.
		}
	}
	if w.log, err = load[undoLog](filepath.Join(w.copies, logFile)); errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(w.copies, 0o700)
	}
	return err
}

func (w *userFiles) saveLog(log undoLog) error {
	log.Top, log.Inode = w.repo.Top, stampOf(w.repo.Top).inode
	err := save(filepath.Join(w.copies, logFile), log)
	if err == nil {
		w.log = log
	}
	return err
}

// Undo takes back every Apply with these logs, and returns the files that it
// changed. It keeps later edits, or returns a *ConflictError and changes nothing.
func (r *Repo) Undo(ctx context.Context, logs UndoLogs) ([]FileStat, error) {
	w, err := r.lockFiles(ctx, logs)
	if err != nil {
		return nil, err
	}
	defer w.close()
	applied, earlier := w.log.Applied, w.log.Absent
	if len(applied) == 0 {
		applied, earlier = earlier, nil
	}
	if len(applied) == 0 {
		return nil, ErrNotApplied
	}
	outcomes, absent, err := w.reverse(ctx, applied)
	if err := cmp.Or(err, conflictError(outcomes)); err != nil {
		return nil, err
	}
	s, err := r.newStore()
	if err != nil {
		return nil, err
	}
	swaps := toSwaps(outcomes)
	stats, err := w.stat(ctx, s, swaps)
	if s.Close(); err == nil {
		err = w.commit(ctx, swaps, undoLog{Absent: slices.Concat(earlier, absent)})
	}
	if err != nil {
		return nil, err
	}
	return stats, nil
}

// Rescue puts into dir the user's files of which the logs hold the only copy, and returns their paths there.
func (l UndoLogs) Rescue(dir string) (rescued []string, err error) {
	// Any hash function will do, since no file is compared with the copies.
	if err := l.migrate("sha1", l.Origin); err != nil {
		return nil, err
	}
	for _, folder := range l.named(".") {
		log, err := load[undoLog](filepath.Join(folder, logFile))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		written := map[string]bool{} // These contents are the builder's.
		for _, s := range slices.Concat(log.Absent, log.Applied, log.Pending) {
			if s.OnlyCopy && !written[s.Before.ID] {
				file := filepath.Join(dir, s.Path)
				for slices.Contains(rescued, file) {
					file += "~"
				}
				content, err := os.Open(filepath.Join(folder, s.Before.ID))
				if err == nil {
					err = cmp.Or(createFrom(file, content), content.Close())
				}
				if rescued = append(rescued, file); err != nil {
					return nil, err
				}
			}
			written[s.After.ID] = true
		}
	}
	return rescued, nil
}

// reverse returns the outcomes that take swaps back from the files as they are now, and the swaps that are not in them.
func (w *userFiles) reverse(ctx context.Context, swaps []swap) (outcomes []outcome, absent []swap, err error) {
	places := map[string]int{}
	for _, s := range slices.Backward(swaps) {
		if _, seen := places[s.Path]; !seen {
			now, err := w.state(s.Path)
			if err != nil {
				return nil, nil, err
			}
			places[s.Path], outcomes = len(outcomes), append(outcomes, outcome{Change: Change{Path: s.Path}, before: now, after: now})
		}
		o := &outcomes[places[s.Path]]
		if now := o.after; o.result == clean {
			if o.after, o.result, err = w.revert(ctx, s, now); err != nil {
				return nil, nil, err
			} else if o.after == now {
				absent = append(absent, s)
			}
		}
	}
	slices.Reverse(absent)
	outcomes = slices.DeleteFunc(outcomes, func(o outcome) bool { return o.result == clean && o.after == o.before })
	w.refuseBlocked(outcomes)
	return outcomes, absent, nil
}

// revert returns a state of a file with one swap taken out of it.
func (w *userFiles) revert(ctx context.Context, s swap, now fileState) (fileState, mergeResult, error) {
	want := s.Before
	if now.Mode.regular() && want.Mode.regular() {
		if want.Mode = now.Mode; now.Mode == s.After.Mode {
			want.Mode = s.Before.Mode
		}
	}
	switch {
	case now.sameContent(s.After) || now.sameContent(s.Before):
		return want, clean, nil
	case !now.Mode.regular() || !s.Before.Mode.regular() || !s.After.Mode.regular():
		return now, refused, nil
	}
	if _, err := w.keepCopy(w.repo.Top, s.Path); err != nil || s.Before.ID == s.After.ID {
		return fileState{want.Mode, now.ID}, clean, err
	}
	const name = "merged"
	err := w.repo.git.toFile(ctx, filepath.Join(w.copies, name), "merge-file", "--stdout", w.copyOf(now), w.copyOf(s.After), w.copyOf(s.Before))
	if exitCode(err) > 0 { // A conflict, or a binary file.
		return now, refused, nil
	}
	merged, keepErr := w.keepCopy(w.copies, name)
	return fileState{want.Mode, merged.ID}, clean, cmp.Or(err, keepErr)
}

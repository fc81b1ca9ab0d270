package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"seconder/internal/environ"
)

// swap takes one of the user's files from one state to another.
type swap struct {
	Path          string
	Before, After fileState
}

// toSwaps returns the outcomes that can be written, with no renames. Only a deletion
// that makes room comes before the writes, so that no folder is deleted and made again.
func toSwaps(outcomes []outcome) []swap {
	var deletions, writes []swap
	for _, o := range outcomes {
		if o.result == refused {
			continue
		}
		if o.from != "" || o.after.Mode == 0 {
			deletions = append(deletions, swap{Path: o.source(), Before: o.before})
			o.before = fileState{}
		}
		if o.after.Mode != 0 {
			writes = append(writes, swap{Path: o.path, Before: o.before, After: o.after})
		}
	}
	written := listing{}
	for _, e := range writes {
		written[e.Path] = entry{mode: e.After.Mode}
	}
	var first, last []swap
	dirs := folders(written)
	for _, e := range deletions {
		if written.clashes(e.Path, dirs) {
			first = append(first, e)
		} else {
			last = append(last, e)
		}
	}
	return slices.Concat(first, writes, last)
}

func lockFolder(env environ.Vars) string { return filepath.Join(cache(env), "locks") }

// A file with this suffix, beside a work tree's lock, names the undo log of an unfinished transaction.
const pendingSuffix = ".pending"

// commit makes all the swaps and then saves next as the log, or else changes nothing.
// The swaps are logged first, so that Recover can roll them back if this process is killed.
func (w *userFiles) commit(ctx context.Context, swaps []swap, next undoLog) error {
	w.log.Pending = swaps
	err := cmp.Or(os.WriteFile(w.lock.Path()+pendingSuffix, []byte(w.copies.Name()), 0o600), w.saveLog(w.log))
	for i := 0; i < len(swaps) && err == nil; i++ {
		if err = context.Cause(ctx); err == nil {
			err = w.write(swaps[i])
		}
		if err != nil {
			w.log.Pending = swaps[:i+1]
		}
	}
	if err == nil {
		err = w.saveLog(next)
	}
	if err == nil {
		return os.RemoveAll(w.lock.Path() + pendingSuffix)
	}
	if _, stuck := w.rollBack(context.WithoutCancel(ctx)); stuck != nil {
		return fmt.Errorf("%w; not all files could be put back (%w); mend that, and the next seconder command puts them back", err, stuck)
	}
	return fmt.Errorf("%w; no file was changed", err)
}

func (w *userFiles) write(s swap) error {
	now, err := w.state(s.Path)
	switch {
	case err != nil:
		return err
	case !now.sameContent(s.Before):
		return fmt.Errorf("%q was edited just now", s.Path)
	case s.After.Mode == 0:
		return remove(w.root, s.Path, w.repo.Prefix)
	}
	content, err := w.copies.Open(s.After.ID)
	if err != nil {
		return err
	}
	defer content.Close()
	return writeFile(w.root, s.Path, s.After.Mode, content)
}

// rollBack takes back the pending swaps. It leaves alone, and returns, the files whose later edits collide with that.
func (w *userFiles) rollBack(ctx context.Context) (left []string, err error) {
	if len(w.log.Pending) == 0 {
		return nil, nil
	}
	for _, s := range w.log.Pending {
		err = cmp.Or(err, remove(w.root, draftOf(s.Path), w.repo.Prefix))
	}
	outcomes, _, reverseErr := w.reverse(ctx, w.log.Pending)
	if err := cmp.Or(err, reverseErr); err != nil {
		return nil, err
	}
	for _, s := range toSwaps(outcomes) {
		err = cmp.Or(err, w.write(s))
	}
	if err != nil {
		return nil, err
	}
	if conflict, ok := errors.AsType[*ConflictError](conflicts(outcomes)); ok {
		left = conflict.Paths
	}
	w.log.Pending = nil
	if err := w.saveLog(w.log); err != nil {
		return nil, err
	}
	return left, os.RemoveAll(w.lock.Path() + pendingSuffix)
}

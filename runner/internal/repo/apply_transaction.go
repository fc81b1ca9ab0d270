package repo

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"seconder/internal/environ"
)

// swap takes one of the user's files from one state to another.
type swap struct {
	Path          string
	Before, After fileState
	OnlyCopy      bool // lines of Before are gone from After, and no commit holds them
}

// toSwaps returns the outcomes that can be written, with no renames. Only a deletion
// that makes room comes before the writes, so that no folder is deleted and made again.
func toSwaps(outcomes []outcome) []swap {
	var deletions, writes []swap
	for _, o := range outcomes {
		if o.result == refused {
			continue
		}
		if o.OldPath != "" || o.after.Mode == 0 {
			deletions = append(deletions, swap{Path: o.source(), Before: o.before})
			o.before = fileState{}
		}
		if o.after.Mode != 0 {
			writes = append(writes, swap{Path: o.Path, Before: o.before, After: o.after})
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

func lockFolder(env environ.Vars) string { return filepath.Join(cacheFolder(env), "locks") }

// A file with this suffix, beside a work tree's lock, names the undo log of an unfinished transaction.
const pendingSuffix = ".pending"

// commit makes all the swaps and then saves next as the log, or else changes nothing.
// The swaps are logged first, so that Recover can roll them back if this process is killed.
func (w *userFiles) commit(ctx context.Context, swaps []swap, next undoLog) error {
	begun := w.log
	begun.Pending = swaps
	err := os.WriteFile(w.lock.Path()+pendingSuffix, []byte(w.copies), 0o600)
	if err == nil {
		err = w.saveLog(begun)
	}
	if err != nil {
		return fmt.Errorf("%w; no file was changed", err)
	}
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
		return remove(w.repo.Top, s.Path, w.repo.Prefix)
	}
	content, err := os.Open(w.copyOf(s.After))
	if err != nil {
		return err
	}
	defer content.Close()
	return writeFile(w.repo.Top, s.Path, s.After.Mode, content)
}

// rollBack takes back the pending swaps. It leaves alone, and returns, the files whose later edits collide with that.
func (w *userFiles) rollBack(ctx context.Context) (left []string, err error) {
	for _, s := range w.log.Pending {
		err = cmp.Or(err, remove(w.repo.Top, draftOf(s.Path), w.repo.Prefix))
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
	w.log.Pending = nil
	if err := w.saveLog(w.log); err != nil {
		return nil, err
	}
	return conflicts(outcomes), os.RemoveAll(w.lock.Path() + pendingSuffix)
}

// Recover rolls back every Apply and Undo that was killed, and returns a sentence about each.
func Recover(ctx context.Context, env environ.Vars) (notes []string) {
	entries, _ := os.ReadDir(lockFolder(env))
	for _, e := range entries {
		if lock, ok := strings.CutSuffix(filepath.Join(lockFolder(env), e.Name()), pendingSuffix); ok {
			if note := recoverOne(ctx, env, lock); note != "" {
				notes = append(notes, note)
			}
		}
	}
	return notes
}

func recoverOne(ctx context.Context, env environ.Vars, lockFile string) (note string) {
	lock := flock.New(lockFile)
	if free, _ := lock.TryLock(); !free {
		return "" // Its process is alive.
	}
	dir, _ := os.ReadFile(lockFile + pendingSuffix)
	log, err := load[undoLog](filepath.Join(string(dir), logFile))
	// A work tree that has moved is rolled back by its next Apply or Undo.
	settled := err != nil || len(log.Pending) == 0 || log.moved()
	if settled {
		os.Remove(lockFile + pendingSuffix)
	}
	if lock.Close(); settled {
		return ""
	}
	var w *userFiles
	r, err := Open(ctx, log.Top, env)
	if err == nil {
		w, err = r.lockFiles(ctx, UndoLogs{Prefix: strings.TrimSuffix(string(dir), filepath.Ext(string(dir)))})
	}
	if err != nil {
		return fmt.Sprintf("an apply in %s was killed, and its files cannot be put back: %v", log.Top, err)
	}
	defer w.close()
	return w.recovered
}

// recover rolls back the transaction of a process that was killed.
func (w *userFiles) recover(ctx context.Context) error {
	if len(w.log.Pending) == 0 {
		return nil
	}
	left, err := w.rollBack(ctx)
	if w.recovered = "an apply in " + w.repo.Top + " was killed; its files are put back"; len(left) > 0 {
		w.recovered += fmt.Sprintf(", except %q, which you have edited since", left)
	}
	return err
}

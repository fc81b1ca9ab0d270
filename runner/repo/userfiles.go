package repo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

// userFiles is the user's work tree, held for one Apply or Undo.
type userFiles struct {
	repo    *Repo
	root    *os.Root
	lock    *flock.Flock
	journal string
	applied [][]edit // what each Apply did to these files, oldest first
}

func (r *Repo) lockFiles(ctx context.Context, journal string) (*userFiles, error) {
	locks := filepath.Join(cache(r.env), "locks")
	w := &userFiles{repo: r, lock: flock.New(filepath.Join(locks, digest(r.Top))), journal: journal + "-" + digest(r.Top)}
	err := os.MkdirAll(locks, 0o700)
	if err == nil {
		_, err = w.lock.TryLockContext(ctx, 10*time.Millisecond)
	}
	if err != nil {
		return nil, fmt.Errorf("wait for another apply: %w", err)
	}
	if w.applied, err = load[[][]edit](w.journal); err == nil || errors.Is(err, fs.ErrNotExist) {
		w.root, err = os.OpenRoot(r.Top)
	}
	if err != nil {
		w.lock.Close()
		return nil, err
	}
	return w, nil
}

func (w *userFiles) close() {
	w.root.Close()
	w.lock.Close()
}

func (w *userFiles) saveJournal(applied [][]edit) error {
	if len(applied) == 0 {
		return os.Remove(w.journal)
	}
	return save(w.journal, applied)
}

// read takes a folder for no file; refuseBlocked decides whether it is in the way.
func (w *userFiles) read(path string) (version, error) {
	v, err := readVersion(w.root, path)
	if v.Mode&modeType == modeDir {
		return version{}, err
	}
	return v, err
}

// refuseBlocked refuses the new files that have a link, an ignored file or
// anything else in their way that the edits do not delete.
func (w *userFiles) refuseBlocked(outcomes []outcome) {
	for again := true; again; {
		again = false
		deleted := map[string]bool{}
		for _, e := range toSwaps(outcomes) {
			deleted[e.Path] = e.After.Mode == 0
		}
		for i, o := range outcomes {
			isNew := o.After.Mode != 0 && (o.From != "" || o.Before.Mode == 0)
			if o.result != refused && isNew && !w.isFree(o.Path, deleted) {
				// A refused rename keeps its source, which may be in another file's way.
				outcomes[i].result, again = refused, again || o.From != ""
			}
		}
	}
}

func (w *userFiles) isFree(path string, deleted map[string]bool) bool {
	if dir := obstacle(w.root, path); dir != "" {
		return deleted[dir]
	}
	info, err := w.root.Lstat(path)
	if err != nil || !info.IsDir() {
		return errors.Is(err, fs.ErrNotExist)
	}
	// A folder goes with its last file.
	inside, err := os.ReadDir(filepath.Join(w.repo.Top, path))
	return err == nil && len(inside) > 0 && path+"/" != w.repo.Prefix && !slices.ContainsFunc(inside, func(e fs.DirEntry) bool {
		child := path + "/" + e.Name()
		return !deleted[child] && !w.isFree(child, deleted)
	})
}

// swap makes all the edits, or else puts back those that it made.
func (w *userFiles) swap(edits []edit) (restored bool, err error) {
	for i, e := range edits {
		if err = w.replace(e.Path, e.Before, e.After); err == nil {
			continue
		}
		var stuck error
		for _, e := range slices.Backward(edits[:i]) {
			stuck = cmp.Or(stuck, w.replace(e.Path, e.After, e.Before))
		}
		if stuck != nil {
			return false, fmt.Errorf("%w; not all files could be put back (%w), so mend that and run apply --undo", err, stuck)
		}
		return true, fmt.Errorf("%w; no file was changed", err)
	}
	return false, nil
}

func (w *userFiles) replace(path string, before, after version) error {
	now, err := w.read(path)
	switch {
	case err != nil:
		return err
	case !bytes.Equal(now.Data, before.Data) || now.Mode&modeType != before.Mode&modeType:
		return fmt.Errorf("%q was edited just now", path)
	case after.Mode == 0:
		return remove(w.root, path, w.repo.Prefix)
	}
	return writeVersion(w.root, path, after)
}

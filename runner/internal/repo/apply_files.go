package repo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

// fileState is a file of the user's, with all its permissions and its bytes as they are on disk. The zero state is no file.
type fileState struct {
	Mode mode
	ID   string // the hash of its content, and the name of its copy
}

func (f fileState) sameContent(other fileState) bool {
	return f.ID == other.ID && f.Mode&modeType == other.Mode&modeType
}

// userFiles is the user's work tree, held for one Apply or Undo.
type userFiles struct {
	repo      *Repo
	root      *os.Root
	lock      *flock.Flock
	copies    *os.Root // the folder of the undo log, with a copy of each state that it names
	log       undoLog
	recovered string // what lockFiles rolled back, as a sentence
}

// lockFiles waits for the work tree, opens its undo log, and rolls back what a killed process left half done.
func (r *Repo) lockFiles(ctx context.Context, logs UndoLogs) (w *userFiles, err error) {
	w = &userFiles{repo: r, lock: flock.New(filepath.Join(lockFolder(r.env), pathDigest(r.Top)))}
	if err = os.MkdirAll(lockFolder(r.env), 0o700); err == nil {
		_, err = w.lock.TryLockContext(ctx, 10*time.Millisecond)
	}
	if err != nil {
		return nil, fmt.Errorf("wait for another apply: %w", err)
	}
	if w.root, err = os.OpenRoot(r.Top); err != nil {
		w.lock.Close()
		return nil, err
	}
	if err := w.openLog(logs); err != nil {
		w.root.Close()
		w.lock.Close()
		return nil, err
	}
	if err := w.recover(ctx); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

func (w *userFiles) close() {
	w.closeLog()
	w.root.Close()
	w.lock.Close()
}

// addCopy keeps a copy of some content, and returns its id.
func (w *userFiles) addCopy(size int64, content io.Reader) (string, error) {
	draft := rand.Text()
	out, err := w.copies.OpenFile(draft, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return "", err
	}
	id, err := w.repo.format.id("blob", size, io.TeeReader(content, out))
	if err := cmp.Or(err, out.Close()); err != nil {
		return "", err
	}
	return id, w.copies.Rename(draft, id)
}

// keepCopy returns the state of a file, and keeps a copy of it.
func (w *userFiles) keepCopy(root *os.Root, path string) (fileState, error) {
	return stateOf(root, path, w.addCopy)
}

// state returns the state of one of the user's files.
func (w *userFiles) state(path string) (fileState, error) {
	return stateOf(w.root, path, func(size int64, content io.Reader) (string, error) { return w.repo.format.id("blob", size, content) })
}

// stateOf takes a folder for no file; refuseBlocked decides whether it is in the way.
func stateOf(root *os.Root, path string, identify func(int64, io.Reader) (string, error)) (f fileState, err error) {
	f.Mode, err = readFile(root, path, func(size int64, content io.Reader) (err error) {
		f.ID, err = identify(size, content)
		return err
	})
	if f.Mode&modeType == modeDir {
		return fileState{}, err
	}
	return f, err
}

// refuseBlocked refuses the new files that have a link, an ignored file or
// anything else in their way that the outcomes do not delete.
func (w *userFiles) refuseBlocked(outcomes []outcome) {
	for again := true; again; {
		again = false
		deleted := map[string]bool{}
		for _, e := range toSwaps(outcomes) {
			deleted[e.Path] = e.After.Mode == 0
		}
		for i, o := range outcomes {
			isNew := o.after.Mode != 0 && (o.from != "" || o.before.Mode == 0)
			if o.result != refused && isNew && !w.isFree(o.path, deleted) {
				// A refused rename keeps its source, which may be in another file's way.
				outcomes[i].result, again = refused, again || o.from != ""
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

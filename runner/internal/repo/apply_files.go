package repo

import (
	"cmp"
	"context"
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
	lock      *flock.Flock
	copies    string // the folder of the undo log, with a copy of each state that it names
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
	if err = w.openLog(logs); err == nil {
		err = w.recover(ctx)
	}
	if err != nil {
		w.lock.Close()
		return nil, err
	}
	return w, nil
}

// close deletes the copies that the log does not name, and a log that is empty.
func (w *userFiles) close() {
	needed := map[string]bool{}
	for _, s := range slices.Concat(w.log.Applied, w.log.Absent, w.log.Pending) {
		needed[logFile], needed[s.Before.ID], needed[s.After.ID] = true, true, true
	}
	entries, _ := os.ReadDir(w.copies)
	for _, e := range entries {
		if !needed[e.Name()] {
			os.RemoveAll(filepath.Join(w.copies, e.Name()))
		}
	}
	os.Remove(w.copies)
	w.lock.Close()
}

func (w *userFiles) copyOf(f fileState) string { return filepath.Join(w.copies, filepath.Base(f.ID)) }

// stat says what the swaps do. It adds their copies to a store, where git can compare them.
func (w *userFiles) stat(ctx context.Context, s *store, swaps []swap) ([]FileStat, error) {
	var deltas []Change
	var ids []string
	for _, swap := range swaps {
		before, after := entry{swap.Before.Mode.stored(), swap.Before.ID}, entry{swap.After.Mode.stored(), swap.After.ID}
		deltas, ids = append(deltas, changeOf(swap.Path, before, after)), append(ids, before.id, after.id)
	}
	types, err := s.describeObjects(ctx, "%(objecttype)", ids)
	if lacking := slices.DeleteFunc(ids, func(id string) bool { return id == "" || types[id] != "missing" }); err == nil && len(lacking) > 0 {
		g := s.gitFor(w.repo)
		g.err = cmp.Or(g.err, writeFiles(g.dir, map[string][]byte{"info/attributes": []byte("* -text -ident !working-tree-encoding\n")}))
		err = g.on(w.copies, s.tempName()).streaming().addFiles(ctx, lacking)
	}
	if err != nil {
		return nil, err
	}
	return s.stat(ctx, deltas)
}

// addCopy keeps a copy of some content, and returns its id.
func (w *userFiles) addCopy(size int64, content io.Reader) (string, error) {
	out, err := os.CreateTemp(w.copies, "")
	if err != nil {
		return "", err
	}
	id, err := w.repo.format.id("blob", size, io.TeeReader(content, out))
	if err := cmp.Or(err, out.Close()); err != nil {
		return "", err
	}
	return id, os.Rename(out.Name(), filepath.Join(w.copies, id))
}

// keepCopy returns the state of a file, and keeps a copy of it.
func (w *userFiles) keepCopy(top, path string) (fileState, error) {
	return stateOf(top, path, w.addCopy)
}

// state returns the state of one of the user's files.
func (w *userFiles) state(path string) (fileState, error) {
	return stateOf(w.repo.Top, path, func(size int64, content io.Reader) (string, error) { return w.repo.format.id("blob", size, content) })
}

// stateOf takes a folder for no file; refuseBlocked decides whether it is in the way.
func stateOf(top, path string, identify func(int64, io.Reader) (string, error)) (f fileState, err error) {
	f.Mode, err = readFile(top, path, func(size int64, content io.Reader) (err error) {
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
			isNew := o.after.Mode != 0 && (o.OldPath != "" || o.before.Mode == 0)
			if o.result != refused && isNew && !w.isFree(o.Path, deleted) {
				// A refused rename keeps its source, which may be in another file's way.
				outcomes[i].result, again = refused, again || o.OldPath != ""
			}
		}
	}
}

func (w *userFiles) isFree(path string, deleted map[string]bool) bool {
	if dir := obstacle(w.repo.Top, path); dir != "" {
		return deleted[dir]
	}
	if found, err := lstat(filepath.Join(w.repo.Top, path)); found.mode&modeType != modeDir {
		return errors.Is(err, fs.ErrNotExist)
	}
	// A folder goes with its last file.
	inside, err := os.ReadDir(filepath.Join(w.repo.Top, path))
	return err == nil && len(inside) > 0 && path+"/" != w.repo.Prefix && !slices.ContainsFunc(inside, func(e fs.DirEntry) bool {
		child := path + "/" + e.Name()
		return !deleted[child] && !w.isFree(child, deleted)
	})
}

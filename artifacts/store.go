package artifacts

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

const idBytes = 4

// Store is a folder that holds one Folder for each run, named by the run's id.
type Store string

// Create makes the Folder of a new run. If elsewhere names a folder, the run's
// files go there, and the Store keeps a link so that the id still finds them.
func (s Store) Create(elsewhere string) (Folder, error) {
	parent := cmp.Or(elsewhere, string(s))
	if err := errors.Join(os.MkdirAll(string(s), 0o700), os.MkdirAll(parent, 0o700)); err != nil {
		return "", fmt.Errorf("make the artifacts folder: %w; choose another with --artifacts or XDG_STATE_HOME", err)
	}
	random := make([]byte, idBytes)
	_, _ = rand.Read(random) // It never fails.
	id := hex.EncodeToString(random)
	dir, entry := filepath.Join(parent, id), filepath.Join(string(s), id)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", fmt.Errorf("make the run's folder: %w; choose another place with --artifacts", err)
	}
	if _, err := os.Stat(entry); err == nil {
		return Folder(dir), nil
	}
	return Folder(dir), os.Symlink(dir, entry)
}

// ids lists the runs. Other names are passed over, since --artifacts may name any folder.
func (s Store) ids() ([]string, error) {
	entries, err := os.ReadDir(string(s))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the runs: %w", err)
	}
	var ids []string
	for _, entry := range entries {
		if id, err := hex.DecodeString(entry.Name()); err == nil && len(id) == idBytes {
			ids = append(ids, entry.Name())
		}
	}
	return ids, nil
}

// Folder returns the place of the run with this id.
func (s Store) Folder(id string) Folder {
	dir := filepath.Join(string(s), id)
	if target, err := os.Readlink(dir); err == nil {
		return Folder(target)
	}
	return Folder(dir)
}

// Find returns the one run whose id starts with prefix.
func (s Store) Find(prefix string) (Folder, error) {
	ids, err := s.ids()
	if err != nil {
		return "", err
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return prefix == "" || !strings.HasPrefix(id, prefix) })
	switch len(ids) {
	case 0:
		return "", fmt.Errorf("no run %q; seconder list shows the runs", prefix)
	case 1:
		return s.Folder(ids[0]), nil
	}
	return "", fmt.Errorf("%q starts the ids of %d runs; give more of the id", prefix, len(ids))
}

// Entries returns the runs of a repository, or all for "", newest first.
// A run that cannot be read is among them, whichever repository it was of.
func (s Store) Entries(repository string) ([]Entry, error) {
	ids, err := s.ids()
	entries := mapOnAllCores(ids, func(id string) Entry { return s.entry(id, repository) })
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.ID == "" })
	slices.SortFunc(entries, func(a, b Entry) int { return b.Asked.Compare(a.Asked) })
	return entries, err
}

// Last returns the Folder of the first of the Entries, or "" if there are none. A run's folder changes
// after it is asked for, so Last reads the runs in that order, and stops where no newer one can follow.
func (s Store) Last(repository string) (Folder, error) {
	const resolution = 2 * time.Second // of file times, at their coarsest
	ids, err := s.ids()
	changed := make(map[string]time.Time, len(ids))
	for _, id := range ids {
		changed[id] = time.Now() // A run whose folder is gone may be the last.
		if info, err := os.Stat(filepath.Join(string(s), id)); err == nil {
			changed[id] = info.ModTime().Add(resolution)
		}
	}
	slices.SortFunc(ids, func(a, b string) int { return changed[b].Compare(changed[a]) })
	var last Entry
	for _, id := range ids {
		plausible := last.Asked.Before(changed[last.ID]) // An unpacked archive may have made-up times.
		if plausible && last.Asked.After(changed[id]) {
			break
		}
		if e := s.entry(id, repository); last.ID == "" || e.Asked.After(last.Asked) {
			last = e
		}
	}
	return last.Folder, err
}

// entry is zero for a run of another repository, and for one whose runner has not yet written a Record.
func (s Store) entry(id, repository string) Entry {
	folder := s.Folder(id)
	e, err := folder.entry()
	switch {
	case err == nil && repository != "" && e.Repository != repository:
		return Entry{}
	case err == nil:
		return e
	}
	info, gone := os.Lstat(filepath.Join(string(s), id))
	if gone != nil || info.IsDir() && errors.Is(err, fs.ErrNotExist) {
		return Entry{}
	}
	return Entry{ID: id, Folder: folder, Unreadable: err, Repository: repository, Headline: RunFailed, Asked: info.ModTime()}
}

// Remove deletes a run, and the Store's link to it.
func (s Store) Remove(f Folder) error {
	return errors.Join(os.RemoveAll(string(f)), os.RemoveAll(filepath.Join(string(s), f.ID())))
}

func mapOnAllCores[In, Out any](items []In, f func(In) Out) []Out {
	results, workers := make([]Out, len(items)), runtime.GOMAXPROCS(0)
	var group sync.WaitGroup
	for worker := range workers {
		group.Go(func() {
			for i := worker; i < len(items); i += workers {
				results[i] = f(items[i])
			}
		})
	}
	group.Wait()
	return results
}

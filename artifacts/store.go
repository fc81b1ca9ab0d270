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

// List returns the runs of a repository, or all for "", newest first. A record
// that cannot be read is listed as failed, whichever repository it was of.
func (s Store) List(repository string) ([]Record, error) {
	ids, err := s.ids()
	if err != nil {
		return nil, err
	}
	records := make([]Record, len(ids))
	var group sync.WaitGroup
	workers := runtime.GOMAXPROCS(0)
	for worker := range workers {
		group.Go(func() {
			for i := worker; i < len(ids); i += workers {
				record, err := s.Folder(ids[i]).Record()
				if err == nil {
					records[i] = *record
				} else if entry, _ := os.Lstat(filepath.Join(string(s), ids[i])); entry != nil && !starting(entry, err) {
					records[i] = Record{ID: ids[i], Repository: repository, Status: Failed, Error: err.Error(), Started: entry.ModTime()}
				}
			}
		})
	}
	group.Wait()
	records = slices.DeleteFunc(records, func(r Record) bool {
		return r.ID == "" || repository != "" && r.Repository != repository
	})
	slices.SortFunc(records, func(a, b Record) int { return b.Asked().Compare(a.Asked()) })
	return records, nil
}

// starting reports whether a run has no record because its runner has not written one yet.
func starting(entry fs.FileInfo, err error) bool {
	return entry.IsDir() && errors.Is(err, fs.ErrNotExist)
}

// Remove deletes a run, and the Store's link to it.
func (s Store) Remove(f Folder) error {
	return errors.Join(os.RemoveAll(string(f)), os.RemoveAll(filepath.Join(string(s), f.ID())))
}

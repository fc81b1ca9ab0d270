package repo

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"seconder/internal/environ"
	"seconder/internal/wipe"
)

const (
	keptPerRepo = 12                  // enough for the proofs of four builders; only as many are made as are open at once
	keptFor     = 14 * 24 * time.Hour // since a checkout was last used
	scratchFor  = 3 * 24 * time.Hour  // longer than any run, so only a killed one's files get this old
)

func cacheFolder(env environ.Vars) string { return filepath.Join(env.CacheHome(), "seconder") }

// scratchFolder makes a private folder, which Reclaim deletes if its maker does not.
func scratchFolder(env environ.Vars) (string, error) {
	dir := filepath.Join(cacheFolder(env), "snapshots")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("%w; set XDG_CACHE_HOME to a folder that you can write", err)
	}
	return os.MkdirTemp(dir, "")
}

// pathDigest stands for a path in the name of a file.
func pathDigest(path string) string { return fmt.Sprintf("%.10x", sha256.Sum256([]byte(path))) }

// slots are the places of a repository's kept checkouts. A rename takes or
// fills one, so runs need no lock.
func (r *Repo) slots() []string {
	slots := make([]string, keptPerRepo)
	for i := range slots {
		slots[i] = filepath.Join(cacheFolder(r.env), "kept", fmt.Sprintf("%s-%d", pathDigest(r.commonDir), i))
	}
	return slots
}

// takeKept makes dir from a kept checkout, or empty if there is none.
func (r *Repo) takeKept(dir string) error {
	if err := cmp.Or(wipe.All(dir), os.MkdirAll(filepath.Dir(dir), 0o700)); err != nil {
		return err
	}
	for _, slot := range r.slots() {
		if os.Rename(slot, dir) == nil {
			return nil
		}
	}
	return os.Mkdir(dir, 0o700)
}

// keepCheckout moves dir into a free slot, or deletes it.
func (r *Repo) keepCheckout(dir string) error {
	for _, slot := range r.slots() {
		if os.MkdirAll(filepath.Dir(slot), 0o700) == nil && os.Rename(dir, slot) == nil {
			return nil
		}
	}
	return wipe.All(dir)
}

// Reclaim deletes the kept checkouts that no run has used for two weeks, and
// the snapshots that killed runs left behind.
func Reclaim(env environ.Vars) error {
	var errs []error
	for folder, age := range map[string]time.Duration{"kept": keptFor, "snapshots": scratchFor} {
		entries, _ := os.ReadDir(filepath.Join(cacheFolder(env), folder))
		for _, e := range entries {
			if info, err := e.Info(); err != nil || time.Since(info.ModTime()) < age {
				continue
			}
			trash, err := scratchFolder(env)
			if err != nil {
				return err
			}
			// Moved first, so that no run takes a checkout while it is being deleted.
			_ = os.Rename(filepath.Join(cacheFolder(env), folder, e.Name()), filepath.Join(trash, "old"))
			errs = append(errs, wipe.All(trash))
		}
	}
	return errors.Join(errs...)
}

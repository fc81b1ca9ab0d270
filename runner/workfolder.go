package runner

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"seconder/artifacts"
	"seconder/runner/repo"
	"seconder/runner/wipe"
)

// keptFor is how long the work folder of a killed run stays, in case its checkout holds work.
const keptFor = 7 * 24 * time.Hour

// workFolder holds what a run needs only while it runs: checkouts, scratch files and shells.
type workFolder struct {
	dir    string
	binary string // seconder's own, for the shell route
	keep   bool   // it holds work that could not be collected
}

func (r Runner) makeWorkFolder(record *artifacts.Record) (*workFolder, error) {
	r.reclaim()
	dir := filepath.Join(r.workRoot(), record.ID)
	if record.Checkout != "" {
		// A builder's files that never got into a patch are not this round's to delete.
		aside := fmt.Sprintf("%s.round-%d", dir, record.Round)
		if err := os.Rename(dir, aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		record.Checkout = ""
	}
	w := &workFolder{dir: dir, binary: filepath.Join(dir, "seconder")}
	err := errors.Join(wipe.All(dir), os.MkdirAll(dir, 0o700))
	// If its shell is gone, OpenCode takes the real bash. So the run holds on to the
	// binary: the original may be upgraded meanwhile, or be hidden by the checkout.
	if err == nil && os.Link(r.Self, w.binary) != nil {
		err = copyProgram(r.Self, w.binary)
	}
	if err == nil {
		_, err = exec.LookPath(w.binary)
	}
	if err != nil {
		return nil, fmt.Errorf("prepare %s: %w; set XDG_CACHE_HOME to a folder that can hold programs", dir, err)
	}
	return w, nil
}

func copyProgram(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	// A child that inherited the file open for writing would keep it from being run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

func (w *workFolder) path(name string) string { return filepath.Join(w.dir, name) }

func (w *workFolder) remove() {
	if !w.keep {
		_ = wipe.All(w.dir) // What is left is reclaimed later.
	}
}

// reclaim removes the old work folders of killed runs. Patches are not kept there.
func (r Runner) reclaim() {
	_ = repo.Reclaim(r.Env) // The next run tries again.
	entries, _ := os.ReadDir(r.workRoot())
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && time.Since(info.ModTime()) > keptFor && !r.Store.Folder(entry.Name()).Live() {
			_ = wipe.All(filepath.Join(r.workRoot(), entry.Name()))
		}
	}
}

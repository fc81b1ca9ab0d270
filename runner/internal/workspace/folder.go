package workspace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"seconder/internal/wipe"
)

// keptFor is how long the Folder of a killed run stays, in case a checkout in it holds work.
const keptFor = 7 * 24 * time.Hour

// Root is the folder that holds the Folders of all runs.
type Root string

// Folder holds what a run needs only while it runs: checkouts, scratch files and shells.
type Folder struct {
	Dir    string
	Binary string // a copy of seconder, which OpenCode starts as its shell

	keep atomic.Bool
}

// Make returns an empty Folder for a run. Self is seconder's binary.
func (root Root) Make(id, self string) (*Folder, error) {
	f := &Folder{Dir: filepath.Join(string(root), id)}
	f.Binary = f.Path("seconder")
	err := errors.Join(wipe.All(f.Dir), os.MkdirAll(f.Dir, 0o700))
	// If its shell is gone, OpenCode takes the real bash. So the run holds on to the
	// binary: the original may be upgraded meanwhile, or be hidden by the checkout.
	if err == nil && os.Link(self, f.Binary) != nil {
		err = copyProgram(self, f.Binary)
	}
	if err == nil {
		_, err = exec.LookPath(f.Binary)
	}
	if err != nil {
		return nil, fmt.Errorf("prepare %s: %w; set XDG_CACHE_HOME to a folder that can hold programs", f.Dir, err)
	}
	return f, nil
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

// Path names a file in the Folder.
func (f *Folder) Path(name string) string { return filepath.Join(f.Dir, name) }

// Close deletes the Folder, unless one of its Workspaces is to be kept.
func (f *Folder) Close() {
	if !f.keep.Load() {
		_ = wipe.All(f.Dir) // What is left is reclaimed later.
	}
}

// SetAside moves the Folder that a killed round left out of the next round's way.
func (root Root) SetAside(id string, round int) error {
	dir := filepath.Join(string(root), id)
	if err := os.Rename(dir, fmt.Sprintf("%s.round-%d", dir, round)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Remove deletes all the Folders of a run.
func (root Root) Remove(id string) {
	root.removeIf(func(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), id) })
}

// Reclaim deletes the old Folders of runs that are no longer live.
func (root Root) Reclaim(live func(id string) bool) {
	root.removeIf(func(entry fs.DirEntry) bool {
		info, err := entry.Info()
		return err == nil && time.Since(info.ModTime()) > keptFor && !live(entry.Name())
	})
}

func (root Root) removeIf(unwanted func(fs.DirEntry) bool) {
	entries, _ := os.ReadDir(string(root))
	for _, entry := range entries {
		if unwanted(entry) {
			_ = wipe.All(filepath.Join(string(root), entry.Name())) // What is left is reclaimed later.
		}
	}
}

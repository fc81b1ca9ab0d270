package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// checkWritable names every variable whose folder cannot be written, as inside another agent's sandbox.
func (r Runner) checkWritable() error {
	var errs []error
	for _, place := range []struct{ variable, dir string }{
		{"TMPDIR", cmp.Or(r.Env.Get("TMPDIR"), os.TempDir())},
		{"XDG_CACHE_HOME", filepath.Join(r.Env.CacheHome(), "seconder")},
		{"XDG_STATE_HOME", filepath.Join(r.Env.StateHome(), "opencode")},
		{"XDG_DATA_HOME", filepath.Join(r.Env.DataHome(), "opencode")},
	} {
		dir := place.dir
		trial, err := os.MkdirTemp(dir, ".seconder-")
		for errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
			dir = filepath.Dir(dir)
			trial, err = os.MkdirTemp(dir, ".seconder-")
		}
		if err == nil {
			_ = os.Remove(trial)
		} else if errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrPermission) {
			errs = append(errs, fmt.Errorf("%s is read-only; set %s to a folder that you can write", dir, place.variable))
		}
	}
	return errors.Join(errs...)
}

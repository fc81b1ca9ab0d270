package sandbox

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"seconder/gate/envfile"
	"seconder/gate/realpath"
)

// secrets finds what a helper must hide inside the visible folders.
func (d duty) secrets() []string {
	switch d.Job {
	case keep: // OpenCode has the user's files anyway, but its tools only the checkout.
		return d.View.lentEnvFiles(d.View.Dir)
	case runSetup: // The command is the user's own, and npm ci must be able to remove every file.
		return d.View.privateSettings()
	}
	return append(d.View.privateSettings(), d.View.lentEnvFiles("/")...)
}

// privateSettings finds what only root, which needs no capability for its own files, or one of the user's groups may read.
func (v *view) privateSettings() (paths []string) {
	for _, top := range []string{"/etc", "/usr/etc", "/usr/local/etc"} {
		paths = append(paths, search(realpath.Of(top), func(path string, entry fs.DirEntry) bool {
			if entry.Type() == fs.ModeSymlink || v.mountOf(path).Access != readable {
				return false
			}
			info, err := entry.Info()
			return err == nil && info.Mode()&0o004 == 0 || entry.Type() == fs.ModeSocket || v.isEnvFile(path, entry)
		})...)
	}
	return paths
}

func (v *view) lentEnvFiles(within string) (paths []string) {
	for _, top := range v.Dependencies {
		if realpath.Within(within, top) {
			paths = append(paths, search(top, v.isEnvFile)...)
		}
	}
	return paths
}

func (v *view) isEnvFile(path string, entry fs.DirEntry) bool {
	return entry.Type().IsRegular() && envfile.Is(strings.TrimPrefix(path, v.Dir+"/"), v.Exempt)
}

// search returns the secrets below top. A folder that cannot be listed is taken for one.
func search(top string, isSecret func(string, fs.DirEntry) bool) (paths []string) {
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if entry == nil || errors.Is(err, fs.ErrNotExist) || err == nil && !isSecret(path, entry) {
			return nil
		}
		paths = append(paths, path)
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return paths
}

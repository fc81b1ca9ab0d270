package sandbox

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"seconder/internal/realpath"
	"seconder/internal/secret"
)

// secrets finds what a helper must hide inside the visible folders.
func (c helperConfig) secrets() []string {
	switch c.Mode {
	case supervise: // OpenCode has the user's files anyway, but its tools only the checkout.
		return c.Layout.lentEnvFiles(c.Layout.Dir)
	case runSetup: // The command is the user's own, and npm ci must be able to remove every file.
		return c.Layout.privateSettings()
	}
	return append(c.Layout.privateSettings(), c.Layout.lentEnvFiles("/")...)
}

// privateSettings finds what only root, which needs no capability for its own files, or one of the user's groups may read.
func (l *layout) privateSettings() (paths []string) {
	for _, top := range []string{"/etc", "/usr/etc", "/usr/local/etc"} {
		paths = append(paths, search(realpath.Of(top), func(path string, entry fs.DirEntry) bool {
			if entry.Type() == fs.ModeSymlink || l.mountOf(path).Access != readable {
				return false
			}
			info, err := entry.Info()
			return err == nil && info.Mode()&0o004 == 0 || entry.Type() == fs.ModeSocket || l.isEnvFile(path, entry)
		})...)
	}
	return paths
}

func (l *layout) lentEnvFiles(within string) (paths []string) {
	for _, top := range l.Dependencies {
		if realpath.Within(within, top) {
			paths = append(paths, search(top, l.isEnvFile)...)
		}
	}
	return paths
}

func (l *layout) isEnvFile(path string, entry fs.DirEntry) bool {
	return entry.Type().IsRegular() && secret.IsEnv(strings.TrimPrefix(path, l.Dir+"/"), l.Exempt)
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

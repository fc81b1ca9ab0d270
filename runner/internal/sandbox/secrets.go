package sandbox

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"seconder/internal/realpath"
	"seconder/internal/secret"
)

// secrets finds what a helper must hide inside the visible folders.
func (l *layout) secrets(m mode) []string {
	switch {
	case l.Probe:
		return nil
	case m == supervise: // OpenCode has the user's files anyway, but its tools only the checkout.
		return l.lentSecrets(l.Dir)
	case m == runSetup: // The command is the user's own, and npm ci must be able to remove every file.
		return l.privateSettings()
	}
	return append(l.privateSettings(), l.lentSecrets("/")...)
}

var settingsFolders = []string{"/etc", "/usr/etc", "/usr/local/etc"}

// privateSettings finds what only root, which needs no capability for its own files, or one of the user's groups may read.
func (l *layout) privateSettings() (paths []string) {
	for _, top := range settingsFolders {
		paths = append(paths, search(realpath.Of(top), func(path string, entry fs.DirEntry) bool {
			if entry.Type() == fs.ModeSymlink || l.mountOf(path).Access != readable {
				return false
			}
			info, err := entry.Info()
			return err == nil && info.Mode()&0o004 == 0 || entry.Type() == fs.ModeSocket || l.isSecretFile(path, entry)
		})...)
	}
	return paths
}

func (l *layout) lentSecrets(within string) (paths []string) {
	for _, top := range l.Dependencies {
		if realpath.Within(within, top) {
			paths = append(paths, search(top, l.isSecretFile)...)
		}
	}
	return paths
}

// isSecretFile looks into a file that is not an env file, since packages ship
// certificates, settings and test keys under the names of secret files.
func (l *layout) isSecretFile(path string, entry fs.DirEntry) bool {
	name := strings.TrimPrefix(path, l.Dir+"/")
	kind := secret.KindOf(name, l.Exempt)
	if kind == secret.None || !entry.Type().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, 1<<20))
	return (kind == secret.Env || !secret.InTests(l.inDependency(path))) && secret.Holds(kind, string(text))
}

// inDependency returns the part of a path within a dependency folder, or "".
func (l *layout) inDependency(path string) string {
	for _, top := range l.Dependencies {
		if rest, ok := strings.CutPrefix(path, top+"/"); ok {
			return rest
		}
	}
	return ""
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

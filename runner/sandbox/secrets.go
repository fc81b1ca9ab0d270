package sandbox

import (
	"io/fs"
	"path/filepath"
	"strings"

	"seconder/gate/envfile"
)

// settingsFolders are visible, but hold secrets that root owns, or that one of the user's groups may read.
var settingsFolders = []string{"/etc", "/usr/etc", "/usr/local/etc"}

// secrets finds what must be hidden inside the visible folders.
func (d duty) secrets() (paths []string) {
	search := func(top string, secret func(string, fs.DirEntry) bool) {
		// A folder that cannot be listed is hidden whole.
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if entry == nil || err == nil && !secret(path, entry) {
				return nil
			}
			paths = append(paths, path)
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		})
	}
	isEnvFile := func(path string, entry fs.DirEntry) bool {
		return entry.Type().IsRegular() && envfile.Is(strings.TrimPrefix(path, d.View.Dir+"/"), d.View.Exempt)
	}
	for _, top := range settingsFolders {
		search(resolve(top), func(path string, entry fs.DirEntry) bool {
			if entry.Type() == fs.ModeSymlink || d.View.mountOf(path).Access != readable {
				return false
			}
			info, err := entry.Info()
			return err == nil && info.Mode()&0o004 == 0 || entry.Type() == fs.ModeSocket || isEnvFile(path, entry)
		})
	}
	// The set-up command is the user's own, and npm ci must be able to remove every file.
	if d.Job != runSetup {
		for _, top := range d.View.Dependencies {
			search(top, isEnvFile)
		}
	}
	return paths
}

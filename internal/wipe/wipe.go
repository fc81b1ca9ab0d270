// Package wipe deletes the folders that commands have worked in, where overlays,
// Go's module cache and agents leave folders that cannot be written or listed.
package wipe

import (
	"io/fs"
	"os"
	"path/filepath"
)

// All is os.RemoveAll whatever the modes of the folders.
func All(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll names whatever stays in the way.
		}
		return nil
	})
	return os.RemoveAll(path)
}

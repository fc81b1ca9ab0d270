//go:build !unix

package repo

import (
	"os"
	"path/filepath"
)

const noWait = 0

// lstat has no change time to give here, so no file ever counts as untouched.
func lstat(path string) (stamp, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return stamp{}, err
	}
	return stamp{mode: modeOf(info), size: info.Size(), mtime: info.ModTime().UnixNano()}, nil
}

func lstatIn(dir *os.File, name string) (stamp, error) { return lstat(filepath.Join(dir.Name(), name)) }

func hasAttributes(string) bool { return false }

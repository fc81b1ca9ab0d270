package sandbox

import (
	"os"
	"path/filepath"
)

// below returns path from dir, if it is dir or lies in it. It follows no link.
func below(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && filepath.IsAbs(dir) && filepath.IsLocal(rel)
}

// isKind reports whether the path itself is of this type; 0 is a regular file.
func isKind(path string, kind os.FileMode) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().Type() == kind
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

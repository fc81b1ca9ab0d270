package repo

import (
	"os"
	"path/filepath"
	"slices"

	"seconder/internal/realpath"
)

// Holds reports whether path is inside the work tree or its git folders, also
// by way of links, and also if it does not exist yet.
func (r *Repo) Holds(path string) bool {
	if !filepath.IsAbs(path) {
		cwd, _ := os.Getwd()
		path = cwd + string(filepath.Separator) + path
	}
	var own []os.FileInfo
	for _, dir := range []string{r.Top, r.gitDir, r.commonDir} {
		if info, err := os.Stat(dir); err == nil {
			own = append(own, info)
		}
	}
	for dir := realpath.Of(path); ; dir = filepath.Dir(dir) {
		// Comparing files, not names, also sees through bind mounts and case.
		info, err := os.Stat(dir)
		if err == nil && slices.ContainsFunc(own, func(o os.FileInfo) bool { return os.SameFile(o, info) }) {
			return true
		}
		if dir == filepath.Dir(dir) {
			return false
		}
	}
}

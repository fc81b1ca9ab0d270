package repo

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxLinks is where the kernel gives up on a chain of links.
const maxLinks = 40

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
	links := maxLinks
	for dir := follow("", path, &links); ; dir = filepath.Dir(dir) {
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

// follow resolves path from dir. Unlike filepath.EvalSymlinks it also follows
// a link whose target is missing.
func follow(dir, path string, links *int) string {
	if filepath.IsAbs(path) {
		volume := filepath.VolumeName(path)
		dir, path = volume+string(filepath.Separator), path[len(volume):]
	}
	for name := range strings.SplitSeq(filepath.ToSlash(path), "/") {
		next := filepath.Join(dir, name)
		if target, err := os.Readlink(next); err == nil && *links > 0 {
			*links--
			next = follow(dir, target, links)
		}
		dir = next
	}
	return dir
}

// Package realpath says where a path leads, as the kernel sees it.
package realpath

import (
	"os"
	"path/filepath"
	"strings"
)

// Of resolves the links in an absolute path, and takes ".." from where they lead.
// Unlike filepath.EvalSymlinks, it goes on through names that do not exist.
func Of(path string) string { return By(os.Readlink, path) }

// By is Of for files whose links readlink reads.
func By(readlink func(string) (string, error), path string) string {
	links := 40 // Linux's own limit
	return follow(readlink, "", path, &links)
}

// From makes a name absolute for a process in dir, where ".." starts from the real folder.
func From(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(Of(dir), name)
}

func follow(readlink func(string) (string, error), dir, path string, links *int) string {
	if filepath.IsAbs(path) {
		volume := filepath.VolumeName(path)
		dir, path = volume+string(filepath.Separator), path[len(volume):]
	}
	for name := range strings.SplitSeq(filepath.ToSlash(path), "/") {
		next := filepath.Join(dir, name)
		if target, err := readlink(next); err == nil && *links > 0 {
			*links--
			next = follow(readlink, dir, target, links)
		}
		dir = next
	}
	return dir
}

// Package realpath says where a path leads, as the kernel sees it.
package realpath

import (
	"os"
	"path"
	"path/filepath"
	"slices"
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

// Within reports whether the clean path file is dir or lies under it. It follows no link.
func Within(dir, file string) bool {
	rest, ok := strings.CutPrefix(filepath.ToSlash(file), strings.TrimSuffix(filepath.ToSlash(dir), "/"))
	return ok && dir != "" && file != "" && (rest == "" || rest[0] == '/')
}

// Reaches reports whether the absolute path file is within dir, by its name or through links.
func Reaches(dir, file string) bool {
	holds := func(dir string) bool { return Within(dir, filepath.Clean(file)) || Within(dir, Of(file)) }
	return filepath.IsAbs(file) && (holds(dir) || holds(Of(dir)))
}

// LeadsOut reports whether a link, at a path from the top of a tree, could lead out of that
// tree whatever its other links are. After a name, ".." climbs from wherever that name leads.
func LeadsOut(link, target string) bool {
	steps := strings.Split(target, "/")
	for len(steps) > 0 && (steps[0] == ".." || steps[0] == ".") {
		steps = steps[1:]
	}
	return path.IsAbs(target) || slices.Contains(steps, "..") || !filepath.IsLocal(path.Join(path.Dir(link), target))
}

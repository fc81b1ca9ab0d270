package realpath

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
)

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

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"seconder/gate/shell"
	"seconder/internal/realpath"
)

// This file answers for those whom the kernel does not confine: OpenCode's file tools, and
// a reviewer's commands where there is no sandbox. Paths are as commands see them.

// reach is what Reach needs beside the layout.
type reach struct {
	standIns    map[string]string // lent folders, by the path in the checkout at which they cannot be mounted
	installed   []string          // all lent folders
	sourceNotes []string
	pythonNote  string          // for a builder
	declared    func() []string // the folders that a reviewer may read
}

// readlink reads a link as a command would. A lent folder that the checkout lacks counts as a link to it.
func (b *Box) readlink(path string) (string, error) {
	i := slices.IndexFunc(b.Mounts, func(m mount) bool { return m.Access == symlink && m.Path == path })
	switch target := b.standIns[path]; {
	case i >= 0:
		return b.Mounts[i].Source, nil
	case target != "" && !exists(b.onHost(path)):
		return target, nil
	}
	return os.Readlink(b.onHost(path))
}

// Reach returns where a clean, absolute path leads, or why it may not be read.
func (b *Box) Reach(path string) (string, error) {
	file := realpath.By(b.readlink, path)
	within := func(dir string) bool { return realpath.Within(dir, file) }
	m, problem := b.mountOf(file), ""
	switch {
	case within(b.Dir) || within(b.Output):
		return file, nil
	case realpath.Within(b.Dir, path) && !inAny(b.installed, file):
		problem = "is a link out of the working folder; read what it leads to by its own path, if that is allowed"
	case b.ReadOnly && !inAny(b.declared(), file):
		problem = "is outside the repository, where only its standard library and the dependencies that it declared before this change are open, " +
			"and of those neither Maven's nor a Python environment's outside it; read the sources that your instructions list, or say in the limitations what you could not read"
	case m.Access == hidden:
		problem = "is outside the sandbox; work in the working folder, and keep scratch files in " + b.Shared
	case inAny(settingsFolders, file) || holdsAny(file, settingsFolders) || holdsAny(file, b.hiddenPaths()),
		// A command could put a link there between this check and the tool's work.
		m.Access == writable && !within(b.Shared) && (b.Level != Full || !realpath.Within(b.Scratch, m.Source)):
		problem = "is beyond the file tools; use the shell for it, or keep the file in " + b.Shared
	case isKind(b.onHost(file), 0) && b.Secrets(file) != nil:
		problem = "holds secrets; go on without it"
	default:
		return file, nil
	}
	return "", fmt.Errorf("%.200q %s", path, problem)
}

// ForTool is Reach for a file tool. It also returns the path by which OpenCode finds the file.
func (b *Box) ForTool(path string, write bool) (file, forTool string, err error) {
	file, err = b.Reach(path)
	switch {
	case err != nil:
		return "", "", err
	case write && (b.ReadOnly || b.mountOf(file).Access != writable && !realpath.Within(b.Dir, file)):
		return "", "", errors.New(path + " is read-only; change files in the working folder, and keep scratch files in " + b.Shared)
	case realpath.Within(b.Dir, file) || realpath.Within(b.Scratch, file):
		return file, file, nil
	default:
		return file, b.onHost(file), nil
	}
}

// Secrets returns globs for the names of the secret files below a path that Reach has returned.
func (b *Box) Secrets(path string) (globs []string) {
	if realpath.Within(b.Dir, path) { // The checkout has none, and those of a folder that is mounted in it are masked.
		return nil
	}
	for _, file := range search(b.onHost(path), b.isSecretFile) {
		globs = append(globs, regexp.MustCompile(`[^\w.-]+`).ReplaceAllString(filepath.Base(file), "*"))
	}
	return slices.Compact(slices.Sorted(slices.Values(globs)))
}

// Glob expands a pattern from dir as a shell would, to the paths that may be read. No match starts with a dash.
func (b *Box) Glob(dir, pattern string) []string {
	absolute := func(path string) string { return shell.Abs(dir, path) }
	found := []string{""}
	for part := range strings.SplitAfterSeq(pattern, "/") {
		var next []string
		glob := strings.TrimSuffix(part, "/")
		for _, start := range found {
			if !strings.ContainsAny(glob, "*?[") {
				next = append(next, start+part)
				continue
			}
			entries, _ := os.ReadDir(b.onHost(realpath.By(b.readlink, absolute(start))))
			for _, entry := range entries {
				name := entry.Name()
				matches, _ := filepath.Match(strings.ReplaceAll(glob, "[!", "[^"), name)
				if (matches || name == glob) && (name[0] != '.' || glob[0] == '.') && (glob == part || !entry.Type().IsRegular()) {
					next = append(next, start+name+part[len(glob):])
				}
			}
		}
		found = next
	}
	var paths []string
	for _, path := range found {
		if file, err := b.Reach(absolute(path)); err == nil && exists(b.onHost(file)) {
			if path[0] == '-' {
				path = "./" + path
			}
			paths = append(paths, path)
		}
	}
	return paths
}

// IsFolder reports whether a path that Reach has returned is a folder.
func (b *Box) IsFolder(path string) bool { return isKind(b.onHost(path), os.ModeDir) }

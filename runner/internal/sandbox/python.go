package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"seconder/gate/shell"
	"seconder/internal/realpath"
)

func isVirtualEnv(dir string) bool {
	return exists(filepath.Join(dir, "pyvenv.cfg")) || exists(filepath.Join(dir, "conda-meta"))
}

// virtualEnvs returns the folders of programs of the lent Python environments.
func (p *planner) virtualEnvs() (dirs []string) {
	for _, rel := range p.lent {
		if dir := filepath.Join(p.spec.Repository, rel); isVirtualEnv(dir) {
			dirs = append(dirs, filepath.Join(dir, "bin"))
		}
	}
	return dirs
}

// editableInstalls returns the checkout's folders for those of the repository that a Python environment, lent
// or on PATH, imports from. Without them, tests would import the user's code in place of the builder's.
func (p *planner) editableInstalls() (dirs []string) {
	add := func(path string) {
		if rel, ok := below(p.spec.Repository, realpath.Of(path)); ok && filepath.IsAbs(path) {
			dirs = append(dirs, filepath.Join(p.Dir, rel))
		}
	}
	for _, bin := range slices.Concat(p.virtualEnvs(), filepath.SplitList(p.spec.Env.Get("PATH"))) {
		for _, line := range installedLines(bin, "*.pth") {
			add(strings.TrimSpace(line))
		}
		// For packages at the top of a project, setuptools writes MAPPING = {'name': '/project/name'}.
		for _, line := range installedLines(bin, "__editable__*_finder.py") {
			if strings.HasPrefix(line, "MAPPING") {
				for word := range strings.SplitSeq(line, "'") {
					add(filepath.Dir(word))
				}
			}
		}
	}
	return dirs
}

// installedLines returns the lines of the matching files among the packages beside a bin folder.
func installedLines(bin, pattern string) (lines []string) {
	top := os.DirFS(filepath.Dir(filepath.Clean(bin)))
	files, _ := fs.Glob(top, "lib/python*/site-packages/"+pattern)
	for _, file := range files {
		text, _ := fs.ReadFile(top, file)
		lines = slices.AppendSeq(lines, strings.Lines(string(text)))
	}
	return lines
}

// forwardPrograms makes dir stand in for a Python environment, so that .venv/bin/pytest works where the
// environment cannot be mounted there. It holds scripts, since file tools would write through a link.
func forwardPrograms(dir, environment string) error {
	errs := []error{os.MkdirAll(filepath.Join(dir, "bin"), 0o700), os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600)}
	entries, _ := os.ReadDir(filepath.Join(environment, "bin")) // What cannot be listed offers no program.
	for _, entry := range entries {
		program := shell.Quote([]string{filepath.Join(environment, "bin", entry.Name())})
		script := "#!/bin/sh\nexec " + program + ` "$@"`
		if entry.Name() == "activate" {
			script = ". " + program
		}
		errs = append(errs, os.WriteFile(filepath.Join(dir, "bin", entry.Name()), []byte(script+"\n"), 0o700))
	}
	return errors.Join(errs...)
}

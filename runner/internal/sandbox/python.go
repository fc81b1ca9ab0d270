package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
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

// siteCustomize takes the folders in users off Python's path, and gives way to the installation's own module of that name.
const siteCustomize = `
import os, sys
sys.path[:] = [dir for dir in sys.path if dir not in users and dir != os.path.dirname(__file__)]
this = sys.modules.pop(__name__)
try:
    import sitecustomize
except ImportError:
    sys.modules[__name__] = this
`

// addEditableInstalls puts the checkout's folders in place of those of the repository that a Python environment,
// lent or on PATH, imports from. Otherwise tests would import the user's code, and pip would fail to list it.
func (p *planner) addEditableInstalls() {
	if p.ReadOnly || p.Dir == p.spec.Repository {
		return
	}
	var dirs, users []string
	add := func(path string) {
		if rel, ok := below(p.spec.Repository, realpath.Of(path)); ok && filepath.IsAbs(path) {
			dirs, users = append(dirs, filepath.Join(p.Dir, rel)), append(users, strconv.Quote(filepath.Clean(path)))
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
	if dirs != nil {
		p.files[".python-site/sitecustomize.py"] = "users = [" + strings.Join(users, ", ") + "]" + siteCustomize
		p.locations = append(p.locations, "PYTHONPATH="+filepath.Join(p.Home, ".python-site")+":"+strings.Join(dirs, ":"))
	}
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
func (p *planner) forwardPrograms(dir, environment string) error {
	errs := []error{os.MkdirAll(filepath.Join(dir, "bin"), 0o700), os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600)}
	if extension := p.extensionOf(environment); extension != environment {
		errs, environment = append(errs, extendVirtualEnv(extension, environment)), extension
	}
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

// extensionOf returns where pip is to install for a lent environment, if it can download and cannot write to that.
func (p *planner) extensionOf(environment string) string {
	if rel, lent := below(p.spec.Repository, environment); lent && p.downloadsAfresh() && exists(filepath.Join(environment, "pyvenv.cfg")) {
		return filepath.Join(p.Home, ".environments", rel)
	}
	return environment
}

// extendVirtualEnv makes dir a Python environment that also has the packages and programs of another.
func extendVirtualEnv(dir, environment string) error {
	errs := []error{os.MkdirAll(filepath.Join(dir, "bin"), 0o700)}
	programs, _ := fs.Glob(os.DirFS(environment), "bin/*")
	for _, rel := range append(programs, "pyvenv.cfg") {
		source, target := filepath.Join(environment, rel), filepath.Join(dir, rel)
		if info, err := os.Lstat(source); err == nil && info.Mode().IsRegular() && info.Size() < 16<<10 { // a script, which names its environment
			text, err := os.ReadFile(source)
			errs = append(errs, err, os.WriteFile(target, []byte(strings.ReplaceAll(string(text), environment, dir)), 0o700))
		} else {
			errs = append(errs, os.Symlink(source, target))
		}
	}
	for _, rel := range sitePackages(environment) {
		line := addSite(filepath.Join(environment, rel))
		errs = append(errs, os.MkdirAll(filepath.Join(dir, rel), 0o700), os.WriteFile(filepath.Join(dir, rel, "lent.pth"), []byte(line), 0o600))
	}
	return errors.Join(errs...)
}

// addUserSite gives pip a place to install when there is no environment. The user's own is read-only, and stays in use.
func (p *planner) addUserSite() {
	base := filepath.Join(p.Home, ".python")
	p.locations = append(p.locations, "PYTHONUSERBASE="+base, "PIP_BREAK_SYSTEM_PACKAGES=1")
	p.spec.Env = p.spec.Env.With("PATH=" + p.spec.Env.Get("PATH") + ":" + filepath.Join(base, "bin"))
	for _, site := range sitePackages(filepath.Join(p.userHome, ".local")) {
		p.files[filepath.Join(".python", site, "lent.pth")] = addSite(filepath.Join(p.userHome, ".local", site))
	}
}

func sitePackages(top string) []string {
	rels, _ := fs.Glob(os.DirFS(top), "lib/python*/site-packages")
	return rels
}

// addSite returns the text of a .pth file that adds the packages in a folder.
func addSite(dir string) string { return "import site; site.addsitedir(" + strconv.Quote(dir) + ")\n" }

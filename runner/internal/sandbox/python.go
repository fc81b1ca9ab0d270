package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"seconder/gate/shell"
)

const sitePackages = "lib/python*/site-packages"

func isVirtualEnv(dir string) bool {
	return exists(dir, "pyvenv.cfg") || exists(dir, "conda-meta")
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

// notePython names the lent Python environments at Full, where PATH is as the user has it. Since git ignores them, no file tool lists them.
func (p *planner) notePython() {
	var programs []string
	for _, bin := range p.virtualEnvs() {
		rel, _ := below(p.spec.Repository, bin)
		programs = append(programs, strconv.Quote(rel+"/python"))
	}
	if programs != nil && p.Level == Full {
		p.pythonNote = "\n\nThe project's own Python is " + strings.Join(programs, " or ") + ". Call it, and the programs beside it, by their path: PATH may lead to others."
	}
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
		if rel, ok := below(p.spec.Repository, p.resolve(path)); ok && filepath.IsAbs(path) {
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
		p.writeInHome(".python-site/sitecustomize.py", "users = ["+strings.Join(users, ", ")+"]"+siteCustomize)
		p.locations = append(p.locations, "PYTHONPATH="+filepath.Join(p.Home, ".python-site")+":"+strings.Join(dirs, ":"))
	}
}

// installedLines returns the lines of the matching files among the packages beside a bin folder.
func installedLines(bin, pattern string) (lines []string) {
	top := filepath.Dir(filepath.Clean(bin))
	for _, file := range glob(top, sitePackages+"/"+pattern) {
		text, _ := os.ReadFile(filepath.Join(top, file))
		lines = slices.AppendSeq(lines, strings.Lines(string(text)))
	}
	return lines
}

// forwardPrograms makes dir stand in for a Python environment, so that .venv/bin/pytest works where the
// environment cannot be mounted there. It holds scripts, since file tools would write through a link.
func (p *planner) forwardPrograms(dir, environment string) {
	p.made = append(p.made, dir)
	p.check(os.MkdirAll(dir+"/bin", 0o700), os.WriteFile(dir+"/.gitignore", []byte("*\n"), 0o600))
	if extension := p.extensionOf(environment); extension != environment {
		p.extendVirtualEnv(extension, environment)
		environment = extension
	}
	for _, rel := range glob(environment, "bin/*") {
		program := shell.Quote([]string{filepath.Join(environment, rel)})
		script := "#!/bin/sh\nexec " + program + ` "$@"`
		if rel == "bin/activate" {
			script = ". " + program
		}
		p.check(os.WriteFile(filepath.Join(dir, rel), []byte(script+"\n"), 0o700))
	}
}

// extensionOf returns where pip is to install for a lent environment, if it can download and cannot write to that.
func (p *planner) extensionOf(environment string) string {
	if rel, lent := below(p.spec.Repository, environment); lent && p.downloadsAfresh() && exists(environment, "pyvenv.cfg") {
		return filepath.Join(p.Home, ".environments", rel)
	}
	return environment
}

// extendVirtualEnv makes dir a Python environment that also has the packages and programs of another.
func (p *planner) extendVirtualEnv(dir, environment string) {
	p.check(os.MkdirAll(dir+"/bin", 0o700))
	for _, rel := range append(glob(environment, "bin/*"), "pyvenv.cfg") {
		source, target := filepath.Join(environment, rel), filepath.Join(dir, rel)
		if info, err := os.Lstat(source); err == nil && info.Mode().IsRegular() && info.Size() < 16<<10 { // a script, which names its environment
			text, err := os.ReadFile(source)
			p.check(err, os.WriteFile(target, []byte(strings.ReplaceAll(string(text), environment, dir)), 0o700))
		} else {
			p.check(os.Symlink(source, target))
		}
	}
	p.lendPackages(environment, dir)
}

// lendPackages lets the Python environment at dir, in the private home, import the packages of another.
func (p *planner) lendPackages(environment, dir string) {
	for _, site := range glob(environment, sitePackages) {
		// With set(), each reading adds the folder again. That is how pip finds what to keep out of an isolated build.
		line := "import site; site.addsitedir(" + strconv.Quote(filepath.Join(environment, site)) + ", set())\n"
		p.writeInHome(filepath.Join(dir[len(p.Home):], site, "lent.pth"), line)
	}
}

// addUserSite gives pip a place to install when there is no environment. The user's own is read-only, and stays in use.
func (p *planner) addUserSite() {
	p.locations = append(p.locations, "PYTHONUSERBASE="+p.userBase())
	if p.Level != None { // The system's packages are read-only.
		p.locations = append(p.locations, "PIP_BREAK_SYSTEM_PACKAGES=1")
	}
	p.lendPackages(filepath.Join(p.userHome, ".local"), p.userBase())
}

func (p *planner) userBase() string { return filepath.Join(p.Home, ".python") }

// skipPyenvRehash keeps pyenv from rewriting its read-only shims after each pip install, which would then count as failed.
func (p *planner) skipPyenvRehash() {
	if exists(pyenv.locate(p.spec.Env), "shims") {
		p.writeInHome(".pyenv-hooks/exec/skip-rehash.bash", "pyenv-rehash() { :; }\nexport -f pyenv-rehash\n")
		p.locations = append(p.locations, "PYENV_HOOK_PATH="+filepath.Join(p.Home, ".pyenv-hooks"))
	}
}

// moveUvEnvironment has uv make a project's environment in the home folder, since at Reduced it cannot link to Python from the checkout.
func (p *planner) moveUvEnvironment() {
	if p.Level == Reduced && exists(p.Checkout, "uv.lock") && !slices.Contains(p.lent, ".venv") {
		p.locations = append(p.locations, "UV_PROJECT_ENVIRONMENT="+filepath.Join(p.Home, ".venv"))
	}
}

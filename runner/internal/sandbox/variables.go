package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"seconder/internal/environ"
	"seconder/internal/realpath"
)

// passedVariables are all that commands get of the user's environment.
var passedVariables = []string{
	"USER", "LOGNAME", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ", "TERM", "NO_COLOR", "CI",
	"CC", "CXX", "CGO_ENABLED", "GOFLAGS", "GOTOOLCHAIN", "GOEXPERIMENT", "RUSTUP_TOOLCHAIN",
	"PYENV_VERSION", "RBENV_VERSION", "NODENV_VERSION", "VIRTUAL_ENV", "CONDA_PREFIX", "DEVELOPER_DIR", "SDKROOT",
}

// networkVariables say how to reach registries. They may hold a password, so only the set-up command gets them.
var networkVariables = []string{
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
	"GOPROXY", "GOPRIVATE", "GONOSUMDB", "GOSUMDB", "npm_config_registry", "NPM_CONFIG_REGISTRY", "PIP_INDEX_URL", "UV_INDEX_URL",
}

// certificateVariables name the files by which the user's tools trust a registry or a proxy.
var certificateVariables = []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO"}

// withToolSettings adds, as variables, the few settings in tools' files that the sandbox
// needs. The files themselves stay hidden, since they hold tokens too.
func withToolSettings(env environ.Vars) environ.Vars {
	var found environ.Vars
	read := func(file string, variables map[string]string) {
		text, _ := os.ReadFile(file) // Most users have none.
		for line := range strings.Lines(string(text)) {
			key, value, _ := strings.Cut(line, "=")
			if name := variables[strings.TrimSpace(key)]; name != "" {
				found = append(found, name+"="+strings.TrimSpace(value))
			}
		}
	}
	for _, dir := range []string{env.ConfigHome(), filepath.Join(env.Home(), "Library/Application Support")} {
		read(filepath.Join(dir, "go/env"), map[string]string{
			"GOPATH": "GOPATH", "GOMODCACHE": "GOMODCACHE", "GOCACHE": "GOCACHE", "GOFLAGS": "GOFLAGS",
			"GOPROXY": "GOPROXY", "GOPRIVATE": "GOPRIVATE", "GOSUMDB": "GOSUMDB",
		})
		read(filepath.Join(dir, "pip/pip.conf"), map[string]string{"index-url": "PIP_INDEX_URL"})
	}
	read(filepath.Join(env.Home(), ".npmrc"), map[string]string{"registry": "npm_config_registry"})
	for _, file := range []string{filepath.Join(env.ConfigHome(), "git/config"), filepath.Join(env.Home(), ".gitconfig")} {
		read(file, map[string]string{"defaultBranch": "GIT_DEFAULT_BRANCH"})
	}
	env = found.With(env...)
	if paths := filepath.SplitList(env.Get("GOPATH")); len(paths) > 0 && env.Get("GOMODCACHE") == "" {
		env = env.With("GOMODCACHE=" + filepath.Join(paths[0], "pkg/mod"))
	}
	return env
}

// setVariables makes the environments of commands and of the set-up command.
func (p *planner) setVariables() {
	env := p.spec.Env.Only(passedVariables...).With(p.locations...).With("HOME="+p.Home, "TMPDIR="+p.Temp, "PATH="+p.path())
	// Unless git ignores __pycache__, it would be in the patch; and Python tells its age only to the second.
	env = env.With("PYTHONDONTWRITEBYTECODE=1")
	if p.Level != Full || p.Egress { // Java and xcrun go by neither HOME nor TMPDIR.
		env = env.With(fmt.Sprintf(`JAVA_TOOL_OPTIONS="-Djava.io.tmpdir=%s" "-Duser.home=%s"`, p.Temp, p.Home), "xcrun_db="+filepath.Join(p.Temp, "xcrun_db"))
	}
	if p.Level == Reduced {
		// Cargo stops at a ~/.cargo/config.toml above the checkout that it can see but not open; only this variable ends its search.
		// And virtualenv, which tox uses, cannot link to Python from the checkout.
		env = env.With("__CARGO_TEST_ROOT="+filepath.Dir(p.Scratch), "VIRTUALENV_COPIES=1")
	}
	p.env = env.With(p.chosenVariables()...)
	p.setupEnv = p.env.With(p.spec.Env.Only(slices.Concat(networkVariables, certificateVariables)...)...)
	if p.Level != None && !p.Egress { // With no lock file, Cargo would ask the network about crates that it has.
		p.env = environ.Vars{"CARGO_NET_OFFLINE=true"}.With(p.env...)
	}
}

// chosenVariables are those of the setting `variables`, which outrank all others.
func (p *planner) chosenVariables() (env environ.Vars) {
	for _, name := range p.spec.Variables {
		if strings.Contains(name, "=") {
			env = env.With(name)
		} else {
			env = env.With(p.spec.Env.Only(name)...)
		}
	}
	return env
}

// path returns the commands' PATH, on which the checkout stands in for the repository.
func (p *planner) path() string {
	list := cmp.Or(p.spec.Env.Get("PATH"), "/usr/local/bin:/usr/bin:/bin")
	if p.ReadOnly {
		return PathOutside(list, p.spec.Repository, p.Checkout)
	}
	var dirs []string
	if p.Level != Full {
		// The checkout has no such folder, so nothing else would find it.
		dirs = slices.DeleteFunc(p.virtualEnvs(), func(dir string) bool { return filepath.Dir(filepath.Dir(dir)) != p.spec.Repository })
	}
	for _, dir := range filepath.SplitList(list) {
		if rel, ok := below(p.spec.Repository, p.resolve(dir)); ok && !p.shows(p.resolve(dir)) {
			dir = filepath.Join(p.Dir, rel)
		}
		dirs = append(dirs, dir)
	}
	for i, dir := range dirs {
		if slices.Contains(p.virtualEnvs(), dir) {
			dirs[i] = filepath.Join(p.extensionOf(filepath.Dir(dir)), "bin")
		}
	}
	return strings.Join(append(dirs, filepath.Join(p.userBase(), "bin")), ":")
}

// PathOutside returns the absolute entries of a PATH that lie in none of the folders.
func PathOutside(list string, folders ...string) string {
	dirs := slices.DeleteFunc(filepath.SplitList(list), func(dir string) bool {
		inside := func(folder string) bool { return realpath.Reaches(folder, dir) }
		return !filepath.IsAbs(dir) || slices.ContainsFunc(folders, inside)
	})
	return cmp.Or(strings.Join(dirs, ":"), "/usr/bin:/bin") // An empty PATH means the working folder.
}

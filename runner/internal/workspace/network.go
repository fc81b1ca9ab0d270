package workspace

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"seconder/gate/shell"
	"seconder/runner/internal/egress"
	"seconder/runner/internal/sandbox"
)

// proxy returns the Pool's Proxy, if it admits anything. The first call looks for the user's registries.
func (p *Pool) proxy(ctx context.Context) (*egress.Proxy, error) {
	if !p.Proxy.Open() {
		return nil, nil
	}
	if p.Proxy.Registries {
		p.findRegistries.Do(func() {
			// The package managers run unconfined, so none may be the repository's.
			env := p.Sandbox.Env.With("PATH=" + sandbox.PathOutside(p.Sandbox.Env.Get("PATH"), p.Repository.Top))
			p.registriesErr = p.Proxy.FindRegistries(ctx, env, p.Folder.Path("registries"))
		})
	}
	return p.Proxy, p.registriesErr
}

// MayOverlap reports whether commands may run in several Workspaces at once.
// Below Full they share the machine's ports, and a lent service is one for all.
func (p *Pool) MayOverlap() bool {
	return p.Sandbox.Level == sandbox.Full && len(p.Proxy.Services) == 0
}

// manifests declare dependencies that must be installed before a test. Go, Cargo and Maven download as they build.
var manifests = []string{"package*.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "requirements*.txt", "pyproject.toml", "uv.lock", "poetry.lock"}

// installScript fills the working folder with what its manifests declare, and changes none of them.
const installScript = `
pip() {
	for dir in .venv venv; do [ -x $dir/bin/python ] && { $dir/bin/python -m pip install "$@"; return; }; done
	python3 -m pip install "$@"
}
if [ -f pnpm-lock.yaml ]; then CI=true pnpm install --frozen-lockfile
elif [ -f yarn.lock ]; then yarn install --frozen-lockfile
elif [ -f bun.lock ]; then bun install --frozen-lockfile
elif [ -f package.json ] && ! [ -f "$workspaces" ]; then npm install --no-save --no-audit --no-fund
fi
if [ -f uv.lock ]; then uv sync --frozen --inexact
elif [ -f poetry.lock ]; then poetry install
else
	for file in requirements*.txt; do [ -f "$file" ] && pip -r "$file"; done
	[ -f pyproject.toml ] && grep -q '^\[project\]' pyproject.toml && pip -e .
fi`

// Install gets the dependencies that the files declare from the registries: those of the top folder, and
// of each in which a manifest has changed. A builder's own installs are not copied, since it may have changed them.
// What cannot be installed is left for the next command to miss, and the log says why.
func (w *Workspace) Install(ctx context.Context, changed []string, log *os.File) error {
	dirs := []string{"."}
	for _, file := range changed {
		isManifest := func(pattern string) bool { matched, _ := path.Match(pattern, path.Base(file)); return matched }
		if slices.ContainsFunc(manifests, isManifest) && !slices.Contains(dirs, path.Dir(file)) {
			dirs = append(dirs, path.Dir(file))
		}
	}
	var script strings.Builder
	for _, dir := range dirs {
		// npm finds its own workspace from a member's folder, but would spoil another's.
		fmt.Fprintf(&script, "(workspaces=$PWD/pnpm-workspace.yaml; cd %s || exit%s)\n", shell.Quote([]string{"./" + dir}), installScript)
	}
	_, err := w.Box.SetupAgain(ctx, sandbox.Call{Args: []string{"bash", "-c", script.String()}, Stdout: log, Stderr: log})
	return err
}

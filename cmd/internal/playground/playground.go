// Package playground sets up what demo and doctor play on: a throwaway home folder
// with a repository in it, the real OpenCode, and a scripted model. Nothing of
// the user's own OpenCode data or seconder config is read or written.
package playground

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"seconder/internal/environ"
	"seconder/internal/modeltest"
	"seconder/internal/wipe"
	"seconder/runner"
)

// Playground is one such set-up. Close it.
type Playground struct {
	Home, Repository string
	Env              environ.Vars
	Model            *modeltest.Server
}

// New sets a Playground up for a script in modeltest's text form. If there is no
// usable OpenCode, it installs the pinned one into the user's cache, and says so on out.
func New(ctx context.Context, env environ.Vars, out io.Writer, script string) (*Playground, error) {
	path, err := findOrInstall(ctx, env, out)
	if err != nil {
		return nil, err
	}
	steps, err := modeltest.Parse(script)
	if err != nil {
		return nil, err
	}
	p := &Playground{}
	if p.Model, err = modeltest.Start(steps); err != nil {
		return nil, err
	}
	if err := p.makeHome(env.With("SECONDER_OPENCODE=" + path)); err != nil {
		return nil, errors.Join(fmt.Errorf("make a temporary home folder: %w; set TMPDIR to a folder that you can write", err), p.Close())
	}
	return p, nil
}

func (p *Playground) makeHome(env environ.Vars) error {
	// Git and the sandbox know a folder by its real path.
	temp, err := filepath.EvalSymlinks(cmp.Or(env.Get("TMPDIR"), os.TempDir()))
	if err != nil {
		return err
	}
	if temp, err = filepath.Abs(temp); err != nil {
		return err
	}
	if p.Home, err = os.MkdirTemp(temp, "seconder-playground-"); err != nil {
		return err
	}
	p.Repository = filepath.Join(p.Home, "sample")
	if p.Env, err = p.Model.Setup(p.Home, env); err != nil {
		return err
	}
	// OpenCode starts twice as fast without its catalog of other providers.
	catalog := filepath.Join(p.Home, "models.json")
	p.Env = p.Env.With("OPENCODE_MODELS_PATH=" + catalog)
	return errors.Join(os.WriteFile(catalog, []byte("{}"), 0o600),
		os.WriteFile(filepath.Join(p.Home, ".gitconfig"), []byte("[user]\nname = seconder\nemail = sample\n"), 0o600))
}

func findOrInstall(ctx context.Context, env environ.Vars, out io.Writer) (string, error) {
	program, err := runner.FindOpenCode(ctx, env)
	if err == nil {
		return program.Path, nil
	} else if !errors.Is(err, runner.ErrNoOpenCode) {
		return "", err
	}
	fmt.Fprintf(out, "Installing OpenCode %s into %s with npm.\n", runner.PinnedOpenCode, filepath.Join(env.CacheHome(), "seconder"))
	return runner.InstallOpenCode(ctx, env, runner.PinnedOpenCode)
}

// Commit writes files into the repository, and commits all that is there.
func (p *Playground) Commit(ctx context.Context, files map[string]string) error {
	for name, text := range files {
		path := filepath.Join(p.Repository, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			return err
		}
	}
	return p.Shell(ctx, `cd sample && git init -q && git add --all && git commit -qm "Start the sample"`)
}

// Shell runs a bash script in the home folder, with vars and next to nothing of the user's environment.
func (p *Playground) Shell(ctx context.Context, script string, vars ...string) error {
	bash := exec.CommandContext(ctx, "bash", "-euc", script)
	bash.Dir, bash.Env = p.Home, p.Env.Only("PATH", "HOME").With("GIT_CONFIG_NOSYSTEM=1").With(vars...)
	if out, err := bash.CombinedOutput(); err != nil {
		return fmt.Errorf("set up the sample: %w; seconder needs git and bash on PATH. %s", err, out)
	}
	return nil
}

// Close stops the model and deletes the home folder.
func (p *Playground) Close() error { return errors.Join(p.Model.Close(), wipe.All(p.Home)) }

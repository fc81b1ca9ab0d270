// Package stage sets up what demo and doctor play on: a throwaway home folder
// with a repository in it, the real OpenCode, and a scripted model. Nothing of
// the user's own OpenCode data or seconder config is read or written.
package stage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"seconder/gate/environ"
	"seconder/runner/modeltest"
	"seconder/runner/opencode"

	"seconder/runner/sandbox"
)

// Stage is one such set-up. Close it.
type Stage struct {
	Home, Repository string
	Env              environ.Vars
	Model            *modeltest.Server
}

// New sets a Stage up for a script in modeltest's text form. If there is no
// usable OpenCode, it installs the pinned one into the user's cache, and says so on out.
func New(ctx context.Context, env environ.Vars, out io.Writer, script string) (*Stage, error) {
	path, err := findOrInstall(ctx, env, out)
	if err != nil {
		return nil, err
	}
	steps, err := modeltest.Parse(script)
	if err != nil {
		return nil, err
	}
	s := &Stage{}
	if s.Model, err = modeltest.Start(steps); err != nil {
		return nil, err
	}
	if s.Home, err = os.MkdirTemp(env.Get("TMPDIR"), "seconder-stage-"); err == nil {
		s.Repository = filepath.Join(s.Home, "sample")
		s.Env, err = s.Model.Setup(s.Home, env.With("SECONDER_OPENCODE="+path))
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func findOrInstall(ctx context.Context, env environ.Vars, out io.Writer) (string, error) {
	program, err := opencode.Find(ctx, env)
	if err == nil {
		return program.Path, nil
	} else if !errors.Is(err, opencode.ErrMissing) {
		return "", err
	}
	fmt.Fprintf(out, "Installing OpenCode %s into %s with npm.\n", opencode.Pinned, filepath.Join(env.CacheHome(), "seconder"))
	return opencode.Install(ctx, env, opencode.Pinned)
}

// Commit writes files into the repository, and commits all that is there.
func (s *Stage) Commit(ctx context.Context, files map[string]string) error {
	for name, text := range files {
		path := filepath.Join(s.Repository, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			return err
		}
	}
	for _, args := range [][]string{{"init", "--quiet"}, {"add", "--all"}, {"commit", "--quiet", "--message", "Start the sample"}} {
		git := exec.CommandContext(ctx, "git", append([]string{"-c", "user.name=seconder", "-c", "user.email="}, args...)...)
		git.Dir, git.Env = s.Repository, s.Env.Only("PATH", "HOME").With("GIT_CONFIG_NOSYSTEM=1")
		if out, err := git.CombinedOutput(); err != nil {
			return fmt.Errorf("git %s in the sample: %w; seconder needs git on PATH. %s", args[0], err, out)
		}
	}
	return nil
}

// Close stops the model and deletes the home folder.
func (s *Stage) Close() error { return errors.Join(s.Model.Close(), sandbox.Remove(s.Home)) }

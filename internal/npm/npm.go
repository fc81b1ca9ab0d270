// Package npm installs pinned programs from npm into seconder's cache folder.
// It runs none of their install scripts.
package npm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"seconder/internal/environ"
)

// Modules is the node_modules folder that Install makes for a spec such as "@scope/name@1.2.3".
func Modules(env environ.Vars, spec string) string {
	name := strings.NewReplacer("@", "-", "/", "-").Replace(strings.TrimPrefix(spec, "@"))
	return filepath.Join(env.CacheHome(), "seconder", "npm", name, "node_modules")
}

// Install fetches a package unless it is there, and returns its Modules. Several processes may call it at once.
func Install(ctx context.Context, env environ.Vars, spec string) (string, error) {
	modules := Modules(env, spec)
	folder := filepath.Dir(modules)
	if err := os.MkdirAll(filepath.Dir(folder), 0o700); err != nil {
		return "", err
	}
	lock := flock.New(folder + ".lock")
	defer lock.Close()
	_, err := lock.TryLockContext(ctx, 10*time.Millisecond)
	if _, missing := os.Stat(modules); err == nil && missing != nil {
		err = download(ctx, env, spec, folder)
	}
	if err != nil {
		return "", fmt.Errorf("install %s: %w", spec, err)
	}
	return modules, nil
}

// download renames the folder into place, so that it is whole or absent.
func download(ctx context.Context, env environ.Vars, spec, folder string) error {
	npm := env.LookPath("npm")
	if npm == "" {
		return errors.New("npm is not on PATH; install Node.js")
	}
	// Each attempt has a folder of its own: the npm of a killed one may still be writing.
	attempts := folder + ".partial"
	_ = os.RemoveAll(attempts) // What cannot be removed is not in the way.
	if err := os.MkdirAll(attempts, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(attempts)
	attempt, err := os.MkdirTemp(attempts, "")
	if err != nil {
		return err
	}
	install := exec.CommandContext(ctx, npm, "install", "--prefix", attempt, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error", spec)
	install.Dir, install.Env, install.WaitDelay = attempt, env, time.Second
	if out, err := install.CombinedOutput(); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return fmt.Errorf("npm: %w; check that it reaches its registry, and try again:\n%s", err, strings.TrimSpace(string(out)))
	}
	if err := os.RemoveAll(folder); err != nil {
		return err
	}
	return os.Rename(attempt, folder)
}

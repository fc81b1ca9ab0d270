package opencode

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/cpu"

	"seconder/gate/environ"
)

// Pinned is the version that Find falls back to, and that the tests run on.
const Pinned = "2.2.5"

// Install fetches a version of OpenCode into the cache folder with npm, unless
// it is there, and returns the program's path.
func Install(ctx context.Context, env environ.Vars, version string) (string, error) {
	program, folder := installed(env, version), installFolder(env, version)
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	unlock, err := lock(ctx, folder+".lock")
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, err := os.Stat(program); err == nil {
		return program, nil // Whoever held the lock has installed it.
	}
	if err := download(ctx, env, version, folder); err != nil {
		return "", fmt.Errorf("install OpenCode %s: %w", version, err)
	}
	return program, nil
}

// download renames the folder into place, so that it is whole or absent.
func download(ctx context.Context, env environ.Vars, version, folder string) error {
	npm := lookPath(env, "npm")
	if npm == "" {
		return errors.New("npm is not on PATH; install Node.js, or set SECONDER_OPENCODE to an OpenCode that you have")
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
	install := exec.CommandContext(ctx, npm, "install", "--prefix", attempt, "--ignore-scripts", "--no-audit", "--no-fund",
		"--loglevel=error", "--save-exact", "@opencode/"+nativePackage()+"@"+version)
	install.Dir, install.Env, install.WaitDelay = attempt, env, grace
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

func installFolder(env environ.Vars, version string) string {
	return filepath.Join(env.CacheHome(), "seconder", "opencode-"+version)
}

func installed(env environ.Vars, version string) string {
	path := filepath.Join(installFolder(env, version), "node_modules", "@opencode", nativePackage(), "bin", "opencode")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	return path
}

// nativePackage names the one build that this machine runs. The package
// @opencode/cli would fetch several, and needs its install script to choose.
func nativePackage() string {
	name := "cli-" + runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	if runtime.GOARCH == "amd64" && !cpu.X86.HasAVX2 {
		name += "-baseline"
	}
	musl, _ := filepath.Glob("/lib/ld-musl-*") // Glob fails only on a malformed pattern.
	if glibc, _ := filepath.Glob("/lib*/ld-linux*"); len(musl) > 0 && len(glibc) == 0 {
		name += "-musl"
	}
	return name
}

package opencode

import (
	"context"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/cpu"

	"seconder/internal/environ"
	"seconder/internal/npm"
)

// Pinned is the version that Find falls back to, and that the tests run on.
const Pinned = "2.2.5"

// Install fetches a version of OpenCode into the cache folder with npm, unless
// it is there, and returns the program's path.
func Install(ctx context.Context, env environ.Vars, version string) (string, error) {
	if _, err := npm.Install(ctx, env, spec(version)); err != nil {
		return "", err
	}
	return installed(env, version), nil
}

func spec(version string) string { return "@opencode/" + nativePackage() + "@" + version }

func installed(env environ.Vars, version string) string {
	path := filepath.Join(npm.Modules(env, spec(version)), "@opencode", nativePackage(), "bin", "opencode")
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

package runner

import (
	"context"

	"seconder/internal/environ"
	"seconder/runner/internal/opencode"
	"seconder/runner/internal/route/shim"
	"seconder/runner/internal/sandbox"
)

// Main must be the first call in main, and in a TestMain whose tests start runs. A run starts its own
// binary again, as the sandbox's helpers and as OpenCode's shell; in such a process, Main never returns.
func Main(args []string) {
	sandbox.Main()
	shim.Main(args)
}

// Level says how commands are confined.
type Level = sandbox.Level

// The levels, strongest first.
const (
	Full    = sandbox.Full
	Reduced = sandbox.Reduced
	None    = sandbox.None
)

// ProbeLevel returns the wanted level if it works on this machine, or for "" the best that a builder may have.
func ProbeLevel(ctx context.Context, want Level, env environ.Vars) (Level, error) {
	return sandbox.Choose(ctx, want, env)
}

// NoLoopback says why commands at Reduced can have no TCP on this machine, if they cannot.
func NoLoopback() error { return sandbox.NoLoopback() }

// Supervise runs a program in dir, unconfined, until it or ctx ends. Then it ends all that the program started.
func Supervise(ctx context.Context, dir, scratch string, env environ.Vars, args ...string) error {
	box, err := sandbox.Start(ctx, sandbox.Spec{Level: None, Checkout: dir, Repository: dir, Scratch: scratch})
	if err != nil {
		return err
	}
	_, _ = box.Agent(ctx, sandbox.Call{Args: args, Env: env}) // Its status says nothing once it has been killed.
	return box.Close()
}

// OpenCode is an installed copy of that program.
type OpenCode = opencode.Program

// PinnedOpenCode is the version that demo installs, and that the tests run on.
const PinnedOpenCode = opencode.Pinned

// ErrNoOpenCode is in FindOpenCode's error when InstallOpenCode would mend it.
var ErrNoOpenCode = opencode.ErrMissing

// FindOpenCode returns the OpenCode that a run would use.
func FindOpenCode(ctx context.Context, env environ.Vars) (*OpenCode, error) {
	return opencode.Find(ctx, env)
}

// InstallOpenCode fetches a version into the cache folder, unless it is there, and returns the program's path.
func InstallOpenCode(ctx context.Context, env environ.Vars, version string) (string, error) {
	return opencode.Install(ctx, env, version)
}

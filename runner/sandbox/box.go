package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"seconder/gate/envfile"
	"seconder/gate/environ"
	"seconder/runner/wipe"
)

// Spec describes a Box. Paths are absolute, except IgnoredDirs.
type Spec struct {
	Level      Level
	Checkout   string // the files that commands work on
	Repository string // the top of the user's work tree
	Scratch    string // an empty or missing folder, which Close removes
	ReadOnly   bool   // for a reviewer: no write to the checkout, and no program from it

	GitReadable, GitWritable []string // what git needs beside the checkout
	GitHidden                []string // files in those that no command may read
	IgnoredDirs              []string // from the top of the repository
	AgentNeeds               []string // OpenCode's program, its shell and the like, which the checkout must not cover

	Readable  []string       // further paths that commands may read
	Variables []string       // further names to pass on from Env, or NAME=value pairs
	Exempt    envfile.Exempt // files in dependency folders that are no env files
	Env       environ.Vars   // the user's environment
}

// Box runs the programs of one run. Its methods are safe for concurrent use.
type Box struct {
	Dir        string // the checkout, as commands and OpenCode see it
	Home, Temp string // the commands' private folders, as they see them
	Loopback   bool   // commands have a network of their own

	view          *view
	env, setupEnv environ.Vars
	keeper, cell  *helper
	close         func() error
}

// Start sets a Box up. The context bounds only that; the Box lives until Close.
func Start(ctx context.Context, spec Spec) (*Box, error) {
	v, err := plan(spec)
	if err != nil {
		return nil, fmt.Errorf("plan the sandbox: %w", err)
	}
	b := &Box{Dir: v.Dir, Home: v.Home, Temp: v.Temp, Loopback: v.Level == Full, view: &v.view, env: v.variables()}
	b.setupEnv = b.env.With(v.spec.Env.Only(networkVariables...)...)
	if v.Level != None { // With no lock file, Cargo would ask the network about crates that it has.
		b.env = environ.Vars{"CARGO_NET_OFFLINE=true"}.With(b.env...)
	}
	b.close = sync.OnceValue(func() error {
		b.cell.stop()
		b.keeper.stop()
		return errors.Join(v.clear(), wipe.All(v.Scratch))
	})
	if err = v.furnish(); err == nil {
		b.keeper, err = startKeeper(ctx, b.view)
	}
	if err == nil {
		b.cell, err = b.keeper.startCell(ctx, duty{View: b.view, Job: runCommands})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start the %s sandbox: %w", spec.Level, err), b.Close())
	}
	return b, nil
}

// Run runs a confined command and returns its exit status, 128+N for signal N.
// Call.Env is added to the short environment. Cancelling ctx ends the command's
// processes; what a finished command left in the background lives until Close.
func (b *Box) Run(ctx context.Context, call Call) (int, error) {
	return b.cell.run(ctx, b.complete(call, b.env))
}

// Setup is Run with the host's network. It leaves nothing in the background,
// since a later command could reach the network through it.
func (b *Box) Setup(ctx context.Context, call Call) (int, error) {
	cell, err := b.keeper.startCell(ctx, duty{View: b.view, Job: runSetup})
	if err != nil {
		return 0, fmt.Errorf("start the sandbox for the set-up command: %w", err)
	}
	exit, err := cell.run(ctx, b.complete(call, b.setupEnv))
	cell.stop()
	if err == nil && b.view.Level == Reduced {
		err = refuseLinksOut(b.view.Checkout)
	}
	return exit, err
}

// Agent runs OpenCode, with Call.Env as its environment and with the user's
// files and network. Its PATH loses the folders that a command can write to.
func (b *Box) Agent(ctx context.Context, call Call) (int, error) {
	call = b.complete(call, nil)
	env := environ.Vars(call.Env)
	call.Env = env.With("PATH=" + pathOutside(env.Get("PATH"), b.Dir, b.view.Checkout))
	return b.keeper.run(ctx, call)
}

func (b *Box) complete(call Call, env environ.Vars) Call {
	call.Dir = cmp.Or(call.Dir, b.Dir)
	call.Env = env.With("PWD=" + call.Dir).With(call.Env...)
	return call
}

// Open opens a regular file for reading, if a command could. A relative path starts at Dir.
func (b *Box) Open(path string) (*os.File, error) {
	if !filepath.IsAbs(path) {
		path = b.Dir + "/" + path // Not Join: ".." after a link is the kernel's to resolve.
	}
	file, err := b.cell.open(path)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return file, nil
}

// Close ends every process of the Box, then removes its scratch folder.
func (b *Box) Close() error { return b.close() }

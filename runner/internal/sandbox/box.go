package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"seconder/internal/environ"
	"seconder/internal/secret"
	"seconder/internal/wipe"
	"seconder/runner/internal/egress"
)

// Spec describes a Box. Paths are absolute, except IgnoredDirs.
type Spec struct {
	Level      Level
	Checkout   string // the files that commands work on
	Repository string // the top of the user's work tree
	Scratch    string // an empty or missing folder, which Close removes
	ReadOnly   bool   // for a reviewer: no write to the checkout, and no program from it

	GitReadable, GitWritable []string // what git needs beside the checkout
	IgnoredDirs              []string // from the top of the repository
	AgentNeeds               []string // OpenCode's program, its shell and the like, which the checkout must not cover

	Manifests     []string                 // of a ReadOnly checkout, by their paths from its top
	BaseManifests func() map[string][]byte `json:"-"` // what they held before the change; it is called once, if at all

	Readable  []string      // further paths that commands may read
	Variables []string      // further names to pass on from Env, or NAME=value pairs
	Exempt    secret.Exempt // files in dependency folders that are no env files
	Env       environ.Vars  // the user's environment

	Masker *secret.Masker // masks the output of commands; nil masks only tokens of known formats
	Limits Limits
	Egress *egress.Proxy // the commands' way out, if they have one
}

// Call is one program to run. A nil stream is the null device.
type Call struct {
	Args                  []string // Args[0] is looked up on the call's PATH
	Env                   []string
	Dir                   string // as the program sees it; "" is Box.Dir
	Stdin, Stdout, Stderr *os.File
	Output                io.Writer // for a confined command, in place of both Stdout and Stderr
}

// Box runs the programs of one run. Its methods are safe for concurrent use.
type Box struct {
	Dir        string // the checkout, as commands and OpenCode see it
	Home, Temp string // the commands' private folders, as they see them
	Shared     string // a temp folder in which file tools may write too
	Output     string // the runner's folder for long output, which commands only read
	Loopback   bool   // commands can reach the TCP servers that they start, and no others

	layout               *layout
	env, setupEnv        environ.Vars
	supervisor, launcher *helper
	masker               *secret.Masker
	reach
	gitDir string       // which the checkout's .git file names
	shown  atomic.Int64 // how much of the notes
	close  func() error
}

// Start sets a Box up. The context bounds only that; the Box lives until Close.
func Start(ctx context.Context, spec Spec) (*Box, error) {
	p, err := plan(spec)
	if err != nil {
		return nil, fmt.Errorf("plan the sandbox: %w", err)
	}
	b := &Box{Dir: p.Dir, Home: p.Home, Temp: p.Temp, Loopback: p.Loopback, layout: &p.layout, env: p.variables(), gitDir: p.gitDir(), masker: cmp.Or(spec.Masker, secret.NewMasker(nil))}
	b.Shared, b.Output, b.reach = p.Shared, p.output(), p.reach
	b.declared = sync.OnceValue(func() []string { return declared(p.sources, spec.BaseManifests) })
	b.setupEnv = b.env.With(p.spec.Env.Only(slices.Concat(networkVariables, certificateVariables)...)...)
	if p.Level != None && spec.Egress == nil { // With no lock file, Cargo would ask the network about crates that it has.
		b.env = environ.Vars{"CARGO_NET_OFFLINE=true"}.With(b.env...)
	}
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	b.close = sync.OnceValue(func() error {
		stopServing()
		defer p.notes.Close()
		b.launcher.stop()
		b.supervisor.stop()
		return errors.Join(p.cleanUp(), wipe.All(p.Scratch))
	})
	if err = cmp.Or(p.openNotes(), p.materialize(ctx)); err == nil {
		b.supervisor, err = startSupervisor(ctx, b.layout)
	}
	if err == nil {
		b.launcher, err = b.supervisor.startLauncher(ctx, helperConfig{Layout: b.layout, Mode: runCommands})
	}
	if err == nil && spec.Egress != nil {
		err = b.connect(serving, p)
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
	return b.runMasked(ctx, b.launcher, b.complete(call, b.env))
}

// killed is the status of a command that was ended.
const killed = 128 + int(syscall.SIGKILL)

func (b *Box) run(ctx context.Context, launcher *helper, call Call) (int, error) {
	free := freeSpace(b.layout.Scratch)
	exit, err := launcher.run(ctx, call)
	if exit == killed || free-freeSpace(b.layout.Scratch) > diskSlack {
		b.supervisor.measureDisk() // Otherwise the next command could be ended for what this one wrote.
	}
	return exit, err
}

// Agent runs OpenCode, with Call.Env as its environment and with the user's
// files and network. Its PATH loses the folders that a command can write to.
func (b *Box) Agent(ctx context.Context, call Call) (int, error) {
	call = b.complete(call, nil)
	env := environ.Vars(call.Env)
	call.Env = env.With("PATH=" + PathOutside(env.Get("PATH"), b.Dir, b.layout.Checkout))
	return b.supervisor.run(ctx, call)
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
	file, err := b.launcher.open(request{Open: path})
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return file, nil
}

// Close ends every process of the Box, then removes its scratch folder.
func (b *Box) Close() error { return b.close() }

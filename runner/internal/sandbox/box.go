package sandbox

import (
	"cmp"
	"context"
	"crypto/sha256"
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
	"seconder/internal/realpath"
	"seconder/internal/secret"
	"seconder/internal/wipe"
)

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
	layout
	reach
	env, setupEnv        environ.Vars
	supervisor, launcher *helper
	masker               *secret.Masker
	gitDir               string       // which the checkout's .git file names
	made, mountPoints    []string     // folders that Close removes; the second only if they are empty
	spare                string       // where the Copies wait for the next Box
	shown                atomic.Int64 // how much of the notes
	close                func() error
}

// Start sets a Box up. The context bounds only that; the Box lives until Close.
func Start(ctx context.Context, spec Spec) (*Box, error) {
	p, err := newPlanner(spec)
	if err != nil {
		return nil, fmt.Errorf("plan the sandbox: %w", err)
	}
	b := p.Box
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	b.close = sync.OnceValue(func() error {
		stopServing()
		return b.stop()
	})
	if err = b.openNotes(); err == nil {
		b.supervisor, err = startSupervisor(b.Level) // It loads meanwhile.
	}
	if err == nil {
		err = p.plan(ctx)
	}
	if err == nil {
		_, err = b.supervisor.call(ctx, request{Do: configure, Layout: &b.layout, Mode: supervise})
	}
	if err == nil {
		b.launcher, err = b.startLauncher(ctx, runCommands)
	}
	if err == nil && b.Egress {
		err = p.connect(serving)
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

// Agent runs OpenCode, with Call.Env as its environment and with the user's
// files and network. Its PATH loses the folders that a command can write to.
func (b *Box) Agent(ctx context.Context, call Call) (int, error) {
	call = b.complete(call, nil)
	env := environ.Vars(call.Env)
	call.Env = env.With("PATH=" + PathOutside(env.Get("PATH"), b.Dir, b.Checkout))
	return b.supervisor.run(ctx, call)
}

func (b *Box) complete(call Call, env environ.Vars) Call {
	call.Dir = cmp.Or(call.Dir, b.Dir)
	call.Env = env.With("PWD=" + call.Dir).With(call.Env...)
	return call
}

const (
	killed    = 128 + int(syscall.SIGKILL) // the status of a command that was ended
	diskSlack = 256 << 10                  // may be written beyond the cap, so that commands that clean up can run
)

func (b *Box) run(ctx context.Context, launcher *helper, call Call) (int, error) {
	free := freeSpace(b.Scratch)
	exit, err := launcher.run(ctx, call)
	if exit == killed || free-freeSpace(b.Scratch) > diskSlack {
		// Otherwise the next command could be ended for what this one wrote. If the supervisor has gone, so have the commands.
		_, _ = b.supervisor.call(context.Background(), request{Do: measureDisk})
	}
	return exit, err
}

// Open opens a regular file for reading, if a command could. A relative path starts at Dir.
func (b *Box) Open(path string) (*os.File, error) {
	if !filepath.IsAbs(path) {
		path = b.Dir + "/" + path // Not Join: ".." after a link is the kernel's to resolve.
	}
	answer, err := b.launcher.call(context.Background(), request{Do: openFile, Path: path})
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return answer.file, nil
}

// Close ends every process of the Box, then removes its scratch folder and all that it put in the checkout.
func (b *Box) Close() error { return b.close() }

func (b *Box) stop() (err error) {
	b.launcher.stop()
	b.supervisor.stop()
	b.notes.Close()
	for _, dir := range b.mountPoints {
		if realpath.Of(dir) == dir {
			_ = os.Remove(dir) // Git does not see an empty folder, should one stay.
		}
	}
	for _, dir := range b.made {
		if parent := filepath.Dir(dir); realpath.Of(parent) == parent { // A command may have put a link on the way.
			if slices.Contains(b.Copies, dir) {
				_ = os.Rename(dir, b.spareFor(dir)) // Otherwise the next Box makes a new copy.
			}
			err = errors.Join(err, wipe.All(dir))
		}
	}
	return err
}

// spareFor returns where one of the Copies waits for the next Box.
func (b *Box) spareFor(dir string) string {
	return fmt.Sprintf("%s/%x", b.spare, sha256.Sum256([]byte(dir[len(b.Checkout):])))
}

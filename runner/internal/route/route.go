// Package route brings OpenCode's shell calls to the runner. OpenCode is given
// this binary, named bash, as its shell; started so, the binary runs package
// shim, which hands the command and its output streams to the Route that Open made.
//
// A Route cannot make OpenCode use it. Match lets the runner check that it did.
package route

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"seconder/runner/internal/fdpass"
	"seconder/runner/internal/route/shim"
)

// Call is one shell call.
type Call struct {
	Command, Dir   string
	Stdout, Stderr *os.File
}

// Handler decides a call, runs it if it may, and returns its status. Its
// context ends when OpenCode gives the call up.
type Handler func(context.Context, Call) int

// Route serves the shell calls of one conversation.
type Route struct {
	Shell string // the path for the profile

	binary   string
	listener *net.UnixListener
	stop     context.CancelFunc
	serving  sync.WaitGroup

	mu        sync.Mutex
	unclaimed map[string]int
}

// Open makes dir, and in it a shell that leads to handle. The binary is seconder's own.
func Open(ctx context.Context, dir, binary string, handle Handler) (*Route, error) {
	r := &Route{Shell: filepath.Join(dir, shim.Name), binary: binary, unclaimed: map[string]int{}}
	err := errors.Join(os.Mkdir(dir, 0o700), os.Symlink(binary, r.Shell))
	if err == nil {
		r.listener, err = listen(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("open the shell route in %s: %w", dir, err)
	}
	ctx, r.stop = context.WithCancel(ctx)
	r.serving.Go(func() {
		for {
			conn, err := r.listener.AcceptUnix()
			if err != nil {
				return
			}
			r.serving.Go(func() { r.serve(ctx, conn, handle) })
		}
	})
	return r, nil
}

// listen binds through a short link if it must, since a socket's address holds only about 100 bytes.
func listen(dir string) (listener *net.UnixListener, err error) {
	bind := func(dir string) {
		if listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(dir, shim.Socket)}); err == nil {
			listener.SetUnlinkOnClose(false)
		}
	}
	bind(dir)
	for _, temp := range []string{os.TempDir(), "/tmp"} {
		if link := filepath.Join(temp, "seconder-"+rand.Text()[:12]); err != nil && os.Symlink(dir, link) == nil {
			bind(link)
			_ = os.Remove(link)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder with a short path that you can write", err)
	}
	return listener, nil
}

func (r *Route) serve(ctx context.Context, conn *net.UnixConn, handle Handler) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	// See package shim for what it sends.
	from := &fdpass.Conn{UnixConn: conn}
	text := bufio.NewReader(from)
	dir, dirErr := text.ReadString(0)
	command, commandErr := text.ReadString(0)
	streams := from.Take(2)
	defer fdpass.Close(streams)
	if dirErr != nil || commandErr != nil || len(streams) < 2 {
		return
	}
	call := Call{command[:len(command)-1], dir[:len(dir)-1], streams[0], streams[1]}
	r.count(call.Command, +1)
	go func() {
		_, _ = text.ReadByte() // The shell sends nothing more, so this ends only when it has been killed.
		cancel()
	}()
	_, _ = conn.Write([]byte{byte(handle(ctx, call))})
}

// count changes the number of unclaimed calls of a command, unless that would make it negative.
func (r *Route) count(command string, change int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unclaimed[command]+change < 0 {
		return false
	}
	if r.unclaimed[command] += change; r.unclaimed[command] == 0 {
		delete(r.unclaimed, command)
	}
	return true
}

// Busy reports whether OpenCode is waiting for a call: one has come that it has not yet reported.
func (r *Route) Busy() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.unclaimed) > 0
}

// Match reports whether a call that OpenCode says it ran came this way. Each
// call can be matched once. OpenCode reports a background call as soon as it
// has started the shell, so Match gives the call some time to arrive.
func (r *Route) Match(command string) bool {
	for deadline := time.Now().Add(2 * time.Second); !r.count(command, -1); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Intact reports whether the shell is still the one that Open made.
func (r *Route) Intact() bool {
	shell, shellErr := os.Stat(r.Shell)
	binary, binaryErr := os.Stat(r.binary)
	return shellErr == nil && binaryErr == nil && os.SameFile(shell, binary)
}

// Close ends the calls that are still running. The shell stays in place, and refuses all further calls.
func (r *Route) Close() {
	_ = r.listener.Close()
	r.stop()
	r.serving.Wait()
}

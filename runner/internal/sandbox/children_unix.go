//go:build linux || darwin

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// children starts, reaps and ends the processes below a helper.
type children struct {
	mu      sync.Mutex // held while a pid must not be reaped, and so cannot be used again
	running map[int]*child
}

type child struct {
	pid      int
	exit     chan int
	launcher bool
}

// process is a line of the system's process table.
type process struct {
	pid, parent, session int
	threads, memory      int64
}

func newChildren() *children {
	c := &children{running: map[int]*child{}}
	// No signal ends a helper. They are caught rather than ignored, since children would inherit that.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals)
	go func() {
		for range signals {
			c.mu.Lock()
			c.reap()
			c.mu.Unlock()
		}
	}()
	return c
}

func (c *children) start(program string, args []string, attr *os.ProcAttr) (*child, error) {
	var fds []uintptr
	for _, file := range attr.Files {
		fds = append(fds, file.Fd())
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	pid, err := syscall.ForkExec(program, args, &syscall.ProcAttr{Dir: attr.Dir, Env: attr.Env, Files: fds, Sys: attr.Sys})
	if err != nil {
		return nil, &os.PathError{Op: "start", Path: program, Err: err}
	}
	c.running[pid] = &child{pid: pid, exit: make(chan int, 1)}
	return c.running[pid], nil
}

// startLauncher also puts the launcher's commands first in line, should Linux run out of memory before a limit is seen to be passed.
func (c *children) startLauncher(stdin []*os.File, attr *syscall.SysProcAttr) (*child, error) {
	launcher, err := c.start(self(), []string{helperName}, &os.ProcAttr{Files: stdin, Sys: attr})
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil && c.running[launcher.pid] == launcher {
		launcher.launcher = true
		_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", launcher.pid), []byte("1000"), 0)
	}
	return launcher, err
}

func (c *children) signalLaunchers(signal syscall.Signal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for pid, child := range c.running {
		if child.launcher {
			_ = syscall.Kill(pid, signal)
		}
	}
}

// reap collects the children that have ended, adopted ones too, and reports whether any is left.
func (c *children) reap() bool {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return !errors.Is(err, syscall.ECHILD)
		}
		if ended := c.running[pid]; ended != nil && !status.Stopped() {
			delete(c.running, pid)
			if status.Signaled() {
				ended.exit <- 128 + int(status.Signal())
			} else {
				ended.exit <- status.ExitStatus()
			}
		}
	}
}

// end kills a child that still runs, with its session and all that descends from either.
func (c *children) end(target *child) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running[target.pid] == target {
		killTree(func(p process) bool { return p.pid == target.pid || p.session == target.pid })
		_ = syscall.Kill(-target.pid, syscall.SIGKILL) // in case the process table does not show it
	}
}

// endAll kills every process below this one. It keeps the lock, so nothing starts after it.
func (c *children) endAll() {
	c.mu.Lock()
	killStrays()
	// One that is stuck in the kernel, or that sudo started, must not hold the runner for ever.
	for deadline := time.Now().Add(10 * time.Second); c.reap() && time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		killTree(func(p process) bool { return p.parent == os.Getpid() })
	}
}

// killTree kills the roots and their descendants. It first stops them until no new one turns
// up, so that none can start another, or lose the parent by which it is known.
func killTree(isRoot func(process) bool) {
	found := map[int]bool{}
	for known := -1; known < len(found); {
		known = len(found)
		for _, p := range processes(nil) {
			if !found[p.pid] && (isRoot(p) || found[p.parent]) {
				found[p.pid] = true
				_ = syscall.Kill(p.pid, syscall.SIGSTOP) // It may have ended by itself.
			}
		}
	}
	for pid := range found {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

//go:build unix

package runner

import "syscall"

// A session of its own keeps the caller's hang-up, and a kill of its process group, from the worker.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

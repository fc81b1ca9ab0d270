//go:build linux || darwin

package sandbox

import "runtime"

// thread runs functions on one thread of the system. Linux keeps namespaces, capabilities,
// Landlock and seccomp by thread, so a confined thread starts a confined command
// without a program in between, while the helper's other threads stay free.
type thread chan func()

func newThread() thread {
	t := make(thread)
	go t.serve()
	return t
}

func (t thread) serve() {
	runtime.LockOSThread()
	if isMainThread() { // It stands for the whole process, in /proc and to signals.
		go t.serve()
		select {}
	}
	for f := range t {
		f()
	}
}

func (t thread) do(f func() error) error {
	done := make(chan error, 1)
	t <- func() { done <- f() }
	return <-done
}

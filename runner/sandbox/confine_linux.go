package sandbox

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

func keepsPromises() error { return nil }

func (d duty) attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func (s *supervisor) prepare() error {
	if s.View.Level != None {
		return errors.New("this level is not built yet")
	}
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}
func (s *supervisor) confine() error      { return nil }
func (s *supervisor) mayRead(string) bool { return true }

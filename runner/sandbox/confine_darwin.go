package sandbox

import (
	"errors"
	"syscall"
)

func keepsPromises() error { return nil }

func (d duty) attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func (s *supervisor) prepare() error {
	if s.View.Level != None {
		return errors.New("this level is not built yet")
	}
	return nil
}
func (s *supervisor) confine() error      { return nil }
func (s *supervisor) mayRead(string) bool { return true }

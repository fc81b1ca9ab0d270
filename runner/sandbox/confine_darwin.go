package sandbox

import (
	"errors"
	"slices"
	"syscall"

	"seconder/gate/realpath"
)

func keepsPromises() error { return nil }

func (d duty) attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func (s *supervisor) prepare() error {
	if s.View.Level == Full {
		return errors.New("full containment needs Linux; on macOS choose reduced")
	}
	return nil
}

func (s *supervisor) confine() error {
	if s.View.Level == None || s.Job == keep {
		return nil
	}
	s.hidden = s.secrets()
	pinned, err := foldersOfClimbingLinks(s.View.Checkout)
	s.wrapper = s.seatbelt(s.hidden, pinned)
	return err
}

// mayRead does for Box.Open what sandbox-exec does for a command.
func (s *supervisor) mayRead(path string) bool {
	return s.View.Level == None ||
		s.View.mountOf(path).Access != hidden && !slices.ContainsFunc(s.hidden, func(secret string) bool { return realpath.Within(secret, path) })
}

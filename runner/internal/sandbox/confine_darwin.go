package sandbox

import (
	"errors"
	"slices"
	"syscall"

	"seconder/internal/realpath"
)

func confinesSignals() error { return nil }

func (c helperConfig) attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func (s *server) prepare() error {
	if s.Layout.Level == Full {
		return errors.New("full containment needs Linux; on macOS choose reduced")
	}
	return nil
}

func (s *server) confine() error {
	if s.Layout.Level == None || s.Mode == supervise {
		return nil
	}
	s.hidden = s.secrets()
	pinned, err := foldersOfClimbingLinks(s.Layout.Checkout)
	s.wrapper = s.seatbelt(s.hidden, pinned)
	return err
}

// mayRead does for Box.Open what sandbox-exec does for a command.
func (s *server) mayRead(path string) bool {
	return s.Layout.Level == None ||
		s.Layout.mountOf(path).Access != hidden && !slices.ContainsFunc(s.hidden, func(secret string) bool { return realpath.Within(secret, path) })
}

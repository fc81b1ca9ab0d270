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

func (s *server) confine() (err error) {
	if s.Layout.Level != None && s.Mode != supervise {
		s.hidden = s.secrets()
		s.pinned, err = foldersOfClimbingLinks(s.Layout.Checkout, s.Layout.Copies)
	}
	return err
}

// wrapper returns the command that confines the next program.
func (s *server) wrapper() []string {
	if s.Layout.Level == None || s.Mode == supervise {
		return nil
	}
	var loopback string
	if !s.Layout.ReadOnly {
		if closed, known := s.closedPorts(); known {
			loopback = seatbeltLoopback(closed)
		}
	}
	return s.seatbelt(s.hidden, s.pinned, loopback)
}

// mayRead does for Box.Open what sandbox-exec does for a command.
func (s *server) mayRead(path string) bool {
	return s.Layout.Level == None ||
		s.Layout.mountOf(path).Access != hidden && !slices.ContainsFunc(s.hidden, func(secret string) bool { return realpath.Within(secret, path) })
}

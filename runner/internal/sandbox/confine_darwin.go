package sandbox

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func confinesSignals() error { return nil }

// cloneFile makes a copy that shares the blocks of the original, which APFS can.
func cloneFile(from, to string) error { return unix.Clonefile(from, to, unix.CLONE_NOFOLLOW) }

func helperAttributes(Level, mode) *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func (s *server) prepare() error {
	if s.Level == Full {
		return errors.New("full containment needs Linux; on macOS choose reduced")
	}
	return nil
}

func (s *server) confine() (err error) {
	if s.Level != None && s.mode != supervise {
		s.hidden = s.secrets(s.mode)
		s.pinned, err = foldersOfClimbingLinks(s.Checkout, s.Copies)
	}
	return err
}

// wrapper returns the command that confines the next program.
func (s *server) wrapper() []string {
	if s.Level == None || s.mode == supervise {
		return nil
	}
	var loopback string
	if !s.ReadOnly {
		if closed, known := s.closedPorts(); known {
			loopback = seatbeltLoopback(closed)
		}
	}
	return s.seatbelt(s.mode, s.hidden, s.pinned, loopback)
}

// mayRead does for Box.Open what sandbox-exec does for a command.
func (s *server) mayRead(path string) bool {
	return s.Level == None ||
		s.mountOf(path).Access != hidden && !inAny(s.hidden, path)
}

// ports tells the TCP servers of a sandbox from the host's. A profile can only name ports, so each
// command is refused those on which the host has been seen to listen by the time that it starts.
type ports struct {
	foreign []int
	control net.Listener // netstat must show it, or its list is not to be trusted
}

// NoLoopback is nil: every profile can allow TCP.
func NoLoopback() error { return nil }

func (s *server) listenForRunner(uint16) (*os.File, error) {
	return listenAsFile(net.ListenConfig{}, "127.0.0.1:0")
}

// closedPorts returns the ports of the host's servers, and false if they cannot be known.
func (s *server) closedPorts() ([]int, bool) {
	p := &s.ports
	if p.control == nil {
		var err error
		if p.control, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return nil, false
		}
	}
	pids := []string{strconv.Itoa(os.Getpid())}
	for _, process := range commandProcesses(map[int]bool{}) {
		pids = append(pids, strconv.Itoa(process.pid))
	}
	all := listeningPorts(output("/usr/sbin/netstat", "-an", "-p", "tcp"))
	own := listeningPorts(output("/usr/sbin/lsof", "-nP", "-a", "-iTCP", "-sTCP:LISTEN", "-p", strings.Join(pids, ",")))
	for _, port := range all {
		if !slices.Contains(own, port) && !slices.Contains(p.foreign, port) && !slices.Contains(s.Services, uint16(port)) {
			p.foreign = append(p.foreign, port)
		}
	}
	return p.foreign, slices.Contains(all, p.control.Addr().(*net.TCPAddr).Port)
}

// output ignores the program's status, since the helper reaps every child by itself.
func output(program string, args ...string) string {
	text, _ := exec.Command(program, args...).Output()
	return string(text)
}

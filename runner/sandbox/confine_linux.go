package sandbox

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// attributes says how the helper for a duty is started. It has a session of its
// own, and so neither a terminal nor a share in the signals to the runner's group.
func (d duty) attributes() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Setsid: true}
	if d.View.Level != Full {
		return attr
	}
	switch d.Job {
	case keep:
		attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS
		attr.UidMappings = identity("/proc/self/uid_map", os.Geteuid())
		attr.GidMappings = identity("/proc/self/gid_map", os.Getegid())
		attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_SYS_PTRACE}
	case runCommands:
		attr.Cloneflags = unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWNET
	case runSetup:
		attr.Cloneflags = unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	}
	return attr
}

// prepare is all that a helper does before it reports ready. It runs on the confined thread.
func (s *supervisor) prepare() error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return os.NewSyscallError("adopt orphans", err)
	}
	switch {
	case s.View.Level == Full && s.Job == keep:
		if err := s.View.mountLayers(); err != nil {
			return err
		}
		return s.View.mountForAgent()
	case s.View.Level == Full:
		if err := s.View.enterRoot(); err != nil || s.Job == runSetup {
			return err
		}
		return raiseLoopback()
	case s.View.Level == Reduced:
		return needLandlock(landlockUsable, "Linux 6.2")
	}
	return nil
}

// confine takes from the thread all that commands must not have.
func (s *supervisor) confine() error {
	if s.View.Level == None || s.View.Level == Reduced && s.Job == keep {
		return nil
	}
	s.hidden = s.secrets()
	if s.View.Level == Full {
		if err := mask(s.hidden); err != nil || s.Job == keep {
			return err
		}
	}
	// Commands share this thread's confinement, and could otherwise trace it into the free ones.
	if err := errors.Join(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), dropCapabilities()); err != nil {
		return err
	}
	if s.View.Level == Full {
		_, err := installFilter(fullRules(), 0)
		return err
	}
	return s.confineReduced()
}

// dropCapabilities leaves the thread with none, and no way to gain any, even as root.
func dropCapabilities() error {
	var none [2]unix.CapUserData
	return errors.Join(
		os.NewSyscallError("no_new_privs", unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)),
		os.NewSyscallError("capset", unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])))
}

// mayRead leaves the answer to the kernel, since the confined thread opens the file.
func (s *supervisor) mayRead(string) bool { return true }

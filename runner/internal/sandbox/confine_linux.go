package sandbox

import (
	"errors"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// cloneFile leaves the work to io.Copy, with which Linux shares the blocks where the file system can.
func cloneFile(_, _ string) error { return errors.ErrUnsupported }

// helperAttributes says how a helper is started. It has a session of its
// own, and so neither a terminal nor a share in the signals to the runner's group.
func helperAttributes(level Level, m mode) *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Setsid: true}
	if level != Full {
		return attr
	}
	switch m {
	case supervise:
		attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS
		attr.UidMappings = idMappings("/proc/self/uid_map", os.Geteuid())
		attr.GidMappings = idMappings("/proc/self/gid_map", os.Getegid())
		attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_SYS_PTRACE}
	case runCommands:
		attr.Cloneflags = unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWNET
	case runSetup:
		attr.Cloneflags = unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	}
	return attr
}

// prepare is all that a helper does before it reports ready. It runs on the confined thread.
func (s *server) prepare() error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return os.NewSyscallError("adopt orphans", err)
	}
	switch {
	case s.Level == Full && s.mode == supervise:
		if err := s.mountLayers(); err != nil {
			return err
		}
		return s.mountForAgent()
	case s.Level == Full:
		if err := s.enterRoot(); err != nil || s.mode == runSetup {
			return err
		}
		return raiseLoopback()
	case s.Level == Reduced:
		return needLandlock(landlockUsable, "Linux 6.2")
	}
	return nil
}

// confine hides the secrets, and restricts the calling thread as its commands are to be.
func (s *server) confine() error {
	if s.Level == None || s.Level == Reduced && s.mode == supervise {
		return nil
	}
	s.hidden = s.secrets(s.mode)
	if s.Level == Full {
		for _, path := range s.hidden {
			if s.mode == runCommands && s.isLent(s.mountOf(path)) {
				_ = os.Remove(path) // from the layer: a mask would keep npm ci from emptying the folder
			}
		}
		if err := mask(s.hidden); err != nil || s.mode == supervise {
			return err
		}
	}
	// Commands share this thread's confinement, and could otherwise trace it and so control the unconfined threads.
	if err := errors.Join(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), dropCapabilities()); err != nil {
		return err
	}
	if s.Level == Full {
		// There can be no broker before Linux 5.19, or below another. It only adds convenience.
		if slices.ContainsFunc(s.Mounts, s.isLent) && (&broker{layout: s.layout}).start(layerCalls(), fullRules()) == nil {
			return nil
		}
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

// wrapper returns no command to confine a program with, since it inherits the confinement.
func (*server) wrapper() []string { return nil }

// mayRead leaves the answer to the kernel, since the confined thread opens the file.
func (s *server) mayRead(string) bool { return true }

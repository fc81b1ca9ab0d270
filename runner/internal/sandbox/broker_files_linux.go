package sandbox

import (
	"path/filepath"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"seconder/internal/realpath"
)

// fileCalls are the calls on files that the broker makes at Reduced.
func fileCalls() []brokeredCall {
	first, cwd, second := pathArg{0, 1}, pathArg{none, 0}, pathArg{none, 1}
	return append([]brokeredCall{
		// Landlock does not guard a file's mode, owner and times.
		{call: unix.SYS_FCHMOD, serve: attribute(pathArg{0, none}, none, true, 1, setMode)},
		{call: unix.SYS_FCHMODAT, serve: attribute(first, none, true, 2, setMode)},
		{call: unix.SYS_FCHMODAT2, serve: attribute(first, 3, true, 2, setMode)},
		{call: unix.SYS_FCHOWN, serve: attribute(pathArg{0, none}, none, true, 1, setOwner)},
		{call: unix.SYS_FCHOWNAT, serve: attribute(first, 4, true, 2, setOwner)},
		{call: unix.SYS_UTIMENSAT, serve: attribute(first, 3, true, 2, setTimes)},
		// OpenCode's file tools follow links, so none in the checkout may come to lead out of it.
		{call: unix.SYS_SYMLINKAT, serve: makeSymlink(pathArg{1, 2})},
		{call: unix.SYS_LINKAT, serve: makeHardLink(first, pathArg{2, 3}, 4)},
		{call: unix.SYS_RENAMEAT, serve: rename(first, pathArg{2, 3}, none)},
		{call: unix.SYS_RENAMEAT2, serve: rename(first, pathArg{2, 3}, 4)},
		// Nor does it answer whether a file can be written, which pip asks before it chooses where to install.
		{unix.SYS_FACCESSAT, mayWrite(first), []match{bits(2, unix.W_OK)}},
		{unix.SYS_FACCESSAT2, mayWrite(first), []match{bits(2, unix.W_OK)}},
		// These are the flags with which C libraries open semaphores and shared memory.
		{unix.SYS_OPENAT, openShared(1), []match{bits(2, unix.O_RDWR|unix.O_EXCL)}},
		{unix.SYS_OPENAT, openShared(1), []match{bits(2, unix.O_RDWR|unix.O_NOFOLLOW)}},
		{unix.SYS_UNLINKAT, unlinkShared(1), []match{arg(0, unix.AT_FDCWD), arg(2, 0)}},
	}, onAmd64([]brokeredCall{
		{call: sysChmod, serve: attribute(cwd, none, true, 1, setMode)},
		{call: sysChown, serve: attribute(cwd, none, true, 1, setOwner)},
		{call: sysLchown, serve: attribute(cwd, none, false, 1, setOwner)},
		{sysAccess, mayWrite(cwd), []match{bits(1, unix.W_OK)}},
		{call: sysSymlink, serve: makeSymlink(second)},
		{call: sysLink, serve: makeHardLink(cwd, second, none)},
		{call: sysRename, serve: rename(cwd, second, none)},
		{sysOpen, openShared(0), []match{bits(1, unix.O_RDWR|unix.O_NOFOLLOW)}},
		{call: sysUnlink, serve: unlinkShared(0)},
	}...)...)
}

func attribute(at pathArg, flagsArg int, follow bool, valueArg int, set func(*caller, string, []uint64) error) func(*caller) error {
	return func(c *caller) error {
		f, err := c.holdArg(at, flagsArg, follow && !c.has(flagsArg, unix.AT_SYMLINK_NOFOLLOW))
		if err != nil {
			return err
		}
		return set(c, f.proc(), c.args[valueArg:])
	}
}

func setMode(_ *caller, file string, values []uint64) error {
	return unix.Chmod(file, uint32(values[0]))
}

func setOwner(_ *caller, file string, values []uint64) error {
	return unix.Chown(file, int(int32(values[0])), int(int32(values[1])))
}

func setTimes(c *caller, file string, values []uint64) error {
	if values[0] == 0 {
		return unix.UtimesNano(file, nil)
	}
	var times [2]unix.Timespec
	if c.read(values[0], unsafe.Slice((*byte)(unsafe.Pointer(&times)), unsafe.Sizeof(times))) < int(unsafe.Sizeof(times)) {
		return unix.EFAULT
	}
	return unix.UtimesNano(file, times[:])
}

func mayWrite(at pathArg) func(*caller) error {
	return func(c *caller) error {
		path, err := filepath.EvalSymlinks(c.locate(at.dir, c.text(at.path)))
		if how := c.mountOf(path).Access; err == nil && how != writable && how != hidden {
			return unix.EROFS
		}
		return errLeftToKernel
	}
}

// checkLink refuses a link at path that could lead out of the checkout.
func (b *broker) checkLink(path, target string) error {
	if rel, inside := below(b.Checkout, path); inside && realpath.LeadsOut(rel, target) {
		b.note("%q cannot be a link to %q: at reduced containment, a link in the checkout must be relative and stay inside it. Copy the file, or work under $HOME.", rel, target)
		return unix.EPERM
	} else if b.isShared(path) {
		b.note("at reduced containment, %s can hold no link. Work under $TMPDIR.", b.Shared)
		return unix.EPERM
	}
	return nil
}

func (l *layout) isShared(path string) bool {
	return l.Shared != l.Temp && realpath.Within(l.Shared, path)
}

func makeSymlink(at pathArg) func(*caller) error {
	return func(c *caller) error {
		link, err := c.holdEntry(at)
		if err != nil {
			return err
		}
		target := c.text(0)
		if err := c.checkLink(link.path(), target); err != nil {
			return err
		}
		return unix.Symlinkat(target, link.dir.fd, link.name)
	}
}

func makeHardLink(from, to pathArg, flagsArg int) func(*caller) error {
	return func(c *caller) error {
		source, err := c.holdArg(from, flagsArg, c.has(flagsArg, unix.AT_SYMLINK_FOLLOW))
		if err == unix.EPERM { //nolint:errorlint // It is never wrapped.
			return unix.EXDEV // Programs then make a copy.
		} else if err != nil {
			return err
		}
		link, err := c.holdEntry(to)
		if err != nil {
			return err
		}
		target := make([]byte, unix.PathMax)
		if n, err := unix.Readlinkat(source.fd, "", target); err == nil && c.checkLink(link.path(), string(target[:n])) != nil {
			return unix.EPERM
		}
		return unix.Linkat(unix.AT_FDCWD, source.proc(), link.dir.fd, link.name, unix.AT_SYMLINK_FOLLOW)
	}
}

func rename(fromArg, toArg pathArg, flagsArg int) func(*caller) error {
	return func(c *caller) error {
		var flags uint
		if flagsArg != none {
			flags = uint(c.args[flagsArg])
		}
		if flags&^(unix.RENAME_NOREPLACE|unix.RENAME_EXCHANGE) != 0 {
			return unix.EINVAL
		}
		from, err := c.holdEntry(fromArg)
		if err != nil {
			return err
		}
		to, err := c.holdEntry(toArg)
		if err != nil {
			return err
		}
		if err = c.checkMove(from.path(), to.path()); err == nil && flags&unix.RENAME_EXCHANGE != 0 {
			err = c.checkMove(to.path(), from.path())
		}
		if err != nil {
			return err
		}
		return unix.Renameat2(from.dir.fd, from.name, to.dir.fd, to.name, flags)
	}
}

// checkMove refuses a move after which a link would lead out of the checkout. No link can
// be added meanwhile, since every call that makes or moves one waits for the broker.
func (b *broker) checkMove(from, to string) error {
	intoCheckout := realpath.Within(b.Checkout, to)
	noHigher := intoCheckout && realpath.Within(b.Checkout, from) && strings.Count(to, "/") >= strings.Count(from, "/")
	if noHigher || !intoCheckout && !b.isShared(to) {
		return nil
	}
	return eachLink(from, func(path, target string) error { return b.checkLink(to+path[len(from):], target) })
}

// sharedMemory returns the name of a file in /dev/shm. The host's holds the memory of
// other programs, so at Reduced the broker keeps those of commands in their temp folder.
func (b *broker) sharedMemory(path string) (string, bool) {
	name, ok := strings.CutPrefix(path, "/dev/shm/")
	return name, ok && b.Level == Reduced && !strings.Contains(name, "/")
}

// openShared serves a call whose flags and mode follow its path.
func openShared(pathArg int) func(*caller) error {
	return func(c *caller) error {
		name, ok := c.sharedMemory(c.text(pathArg))
		if !ok {
			return errLeftToKernel
		}
		flags := int(c.args[pathArg+1])
		fd, err := unix.Open(c.Temp+"/"+name, flags&(unix.O_CREAT|unix.O_EXCL|unix.O_TRUNC)|unix.O_RDWR|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0o600)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		given := struct { // seccomp_notif_addfd
			id                        uint64
			flags, source, _, fdFlags uint32
		}{id: c.id, flags: unix.SECCOMP_ADDFD_FLAG_SEND, source: uint32(fd), fdFlags: uint32(flags & unix.O_CLOEXEC)}
		return ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, &given) // This answers the call with the new descriptor.
	}
}

func unlinkShared(pathArg int) func(*caller) error {
	return func(c *caller) error {
		if name, ok := c.sharedMemory(c.text(pathArg)); ok {
			return unix.Unlink(c.Temp + "/" + name)
		}
		return errLeftToKernel
	}
}

package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Landlock does not guard a file's mode, owner and times, and seccomp cannot see paths.
// So the broker makes these calls for commands, on writable files alone. It checks and
// changes one and the same open file, so a command gains nothing by changing a path meanwhile.

// brokeredCall is a system call that the broker makes: its number and the places of its arguments, or none.
type brokeredCall struct {
	call             uint32
	dir, path, flags int
	value            int
	apply            func(c *caller, file string, values []uint64) error
}

const (
	none     = -1
	noFollow = -2 // in place of flags
)

func brokeredCalls() []brokeredCall {
	list := []brokeredCall{
		{unix.SYS_FCHMOD, 0, none, none, 1, setMode},
		{unix.SYS_FCHMODAT, 0, 1, none, 2, setMode},
		{unix.SYS_FCHMODAT2, 0, 1, 3, 2, setMode},
		{unix.SYS_FCHOWN, 0, none, none, 1, setOwner},
		{unix.SYS_FCHOWNAT, 0, 1, 4, 2, setOwner},
		{unix.SYS_UTIMENSAT, 0, 1, 3, 2, setTimes},
	}
	if runtime.GOARCH == "amd64" { // arm64 never had these, and so has no names for them
		const chmod, chown, lchown, utime, utimes, futimesat = 90, 92, 94, 132, 235, 261
		list = append(list, brokeredCall{chmod, none, 0, none, 1, setMode},
			brokeredCall{chown, none, 0, none, 1, setOwner}, brokeredCall{lchown, none, 0, noFollow, 1, setOwner},
			brokeredCall{call: utime}, brokeredCall{call: utimes}, brokeredCall{call: futimesat})
	}
	return list
}

func brokeredRules() (rules []rule) {
	for _, c := range brokeredCalls() {
		outcome := uint32(askBroker)
		if c.apply == nil {
			outcome = noSuchCall // C libraries have long used utimensat.
		}
		rules = append(rules, always(outcome, c.call)...)
	}
	return rules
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

// caller is the kernel's struct seccomp_notif: a thread that waits in a brokered call.
type caller struct {
	id     uint64
	thread uint32
	_      uint32
	call   uint32
	_      [3]uint32
	args   [6]uint64
}

// answer is the kernel's struct seccomp_notif_resp.
type answer struct {
	id    uint64
	_     int64
	errno int32
	_     uint32
}

func ioctl[T any](fd int, request uintptr, argument *T) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(argument))); errno != 0 {
		return errno
	}
	return nil
}

// startBroker answers the listener from a thread that, like the commands, has no capabilities.
func startBroker(listener int, l *layout) error {
	broker := newThread()
	if err := broker.do(dropCapabilities); err != nil {
		return err
	}
	broker <- func() {
		defer unix.Close(listener) // Brokered calls then fail, instead of waiting.
		for {
			var c caller
			err := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &c)
			if errors.Is(err, unix.EINTR) || errors.Is(err, unix.ENOENT) {
				continue
			} else if err != nil {
				return
			}
			result := answer{id: c.id}
			if err := c.serve(l); err != nil {
				errno := unix.EPERM
				errors.As(err, &errno)
				result.errno = -int32(errno)
			}
			_ = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &result) // The caller may have been killed.
		}
	}
	return nil
}

func (c *caller) serve(l *layout) error {
	for _, ch := range brokeredCalls() {
		if ch.call != c.call {
			continue
		}
		fd, err := c.open(ch)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		file := fmt.Sprintf("/proc/self/fd/%d", fd)
		if path, err := os.Readlink(file); err != nil || l.mountOf(path).Access != writable {
			return unix.EPERM
		}
		return ch.apply(c, file, c.args[ch.value:])
	}
	return unix.ENOSYS
}

// open finds the file that the caller means.
func (c *caller) open(ch brokeredCall) (int, error) {
	own := fmt.Sprintf("/proc/%d/", c.thread)
	start := own + "cwd"
	if ch.dir != none && int32(c.args[ch.dir]) != unix.AT_FDCWD {
		start = fmt.Sprintf("%sfd/%d", own, int32(c.args[ch.dir]))
	}
	flags := unix.O_PATH | unix.O_CLOEXEC
	if ch.path == none || c.args[ch.path] == 0 {
		return unix.Open(start, flags, 0)
	}
	text := make([]byte, unix.PathMax)
	name, _, ended := bytes.Cut(text[:c.read(c.args[ch.path], text)], []byte{0})
	has := func(flag uint64) bool { return ch.flags >= 0 && c.args[ch.flags]&flag != 0 }
	path := string(name)
	switch {
	case !ended:
		return 0, unix.EFAULT
	case path == "" && has(unix.AT_EMPTY_PATH):
		return unix.Open(start, flags, 0)
	case strings.HasPrefix(path, "/proc/self/"): // as glibc's lchmod has it
		path = own + path[len("/proc/self/"):]
	case path != "" && path[0] != '/':
		path = start + "/" + path
	}
	if ch.flags == noFollow || has(unix.AT_SYMLINK_NOFOLLOW) {
		flags |= unix.O_NOFOLLOW
	}
	return unix.Open(path, flags, 0)
}

// read copies from the caller's memory, and returns how much there was.
func (c *caller) read(address uint64, into []byte) int {
	memory, err := unix.Open(fmt.Sprintf("/proc/%d/mem", c.thread), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0
	}
	defer unix.Close(memory)
	n, _ := unix.Pread(memory, into, int64(address))
	return max(n, 0)
}

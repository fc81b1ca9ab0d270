package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// broker makes system calls for commands, where the kernel alone cannot tell the harmless ones:
// seccomp sees no paths or addresses, and Landlock guards too little or too much. It copies the
// arguments, and checks and uses the same copy, so a command gains nothing by changing them
// meanwhile. It handles one call at a time.
type broker struct {
	*layout
	ports    *ports
	listener int
}

// brokeredCall is a system call that goes to the broker if its arguments match.
type brokeredCall struct {
	call  uint32
	serve func(*caller) error
	args  []match
}

// What serve returns in place of the call's result.
var (
	errLeftToKernel  = errors.New("left to the kernel") // which reads the arguments again, so this must grant nothing
	errAnsweredLater = errors.New("answered later")
)

// pathArg gives the places of a path, and of the folder that it starts at, among a call's arguments.
type pathArg struct{ dir, path int }

const none = -1 // the place of an argument that a call lacks

// The calls that only amd64 has. On arm64 they have no names.
const (
	sysOpen, sysAccess, sysRename, sysRmdir, sysLink, sysUnlink, sysSymlink = 2, 21, 82, 84, 86, 87, 88
	sysChmod, sysChown, sysLchown, sysUtime, sysUtimes, sysFutimesat        = 90, 92, 94, 132, 235, 261
)

func onAmd64[T any](list ...T) []T {
	if runtime.GOARCH != "amd64" {
		return nil
	}
	return list
}

// caller is a thread that waits in a brokered call.
type caller struct {
	notification
	*broker
	held []int // descriptors, which are closed with the answer
}

// notification is the kernel's struct seccomp_notif.
type notification struct {
	id     uint64
	thread uint32
	_      uint32
	call   uint32
	_      [3]uint32
	args   [6]uint64
}

func ioctl[T any](fd int, request uintptr, argument *T) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(argument))); errno != 0 {
		return errno
	}
	return nil
}

// start installs a filter of the brokered calls and the rules on this thread. It answers
// from another that, like the commands, has no capabilities.
func (b *broker) start(calls []brokeredCall, rules []rule) (err error) {
	serve := map[uint32]func(*caller) error{}
	for _, c := range calls {
		serve[c.call] = c.serve
		rules = slices.Concat(when(askBroker, c.call, c.args...), rules)
	}
	worker := newThread()
	if err := worker.do(dropCapabilities); err != nil {
		return err
	}
	if b.listener, err = installFilter(rules, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV); err != nil {
		return err
	}
	worker <- func() {
		defer unix.Close(b.listener) // Brokered calls then fail, instead of waiting.
		for {
			c := &caller{broker: b}
			switch err := ioctl(b.listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &c.notification); {
			case err == nil:
				if err := serve[c.call](c); !errors.Is(err, errAnsweredLater) {
					c.answer(err)
				}
			case !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.ENOENT):
				return
			}
		}
	}
	return nil
}

func (c *caller) answer(err error) {
	for _, fd := range c.held {
		_ = unix.Close(fd)
	}
	result := struct { // seccomp_notif_resp
		id    uint64
		_     int64
		errno int32
		flags uint32
	}{id: c.id}
	switch {
	case errors.Is(err, errLeftToKernel):
		result.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	case err != nil:
		errno := unix.EPERM
		errors.As(err, &errno)
		result.errno = -int32(errno)
	}
	_ = ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &result) // The caller may have been killed, or have its answer.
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

// text returns the string that an argument points to, or "" if it cannot be read.
func (c *caller) text(arg int) string {
	buffer := make([]byte, unix.PathMax)
	if text, _, ended := bytes.Cut(buffer[:c.read(c.args[arg], buffer)], []byte{0}); ended {
		return string(text)
	}
	return ""
}

func (c *caller) has(flagsArg int, flag uint64) bool {
	return flagsArg != none && c.args[flagsArg]&flag != 0
}

// locate turns a path of the caller's into one by which the broker finds the same file.
func (c *caller) locate(dirArg int, path string) string {
	own := fmt.Sprintf("/proc/%d/", c.thread)
	if rest, ok := strings.CutPrefix(path, "/proc/self/"); ok { // as glibc's lchmod has it
		return own + rest
	}
	if name, ok := c.sharedMemory(path); ok {
		return c.Temp + "/" + name
	}
	start := own + "cwd"
	if dirArg != none && int32(c.args[dirArg]) != unix.AT_FDCWD {
		start = fmt.Sprintf("%sfd/%d", own, int32(c.args[dirArg]))
	}
	switch {
	case path == "":
		return start
	case path[0] == '/':
		return path
	}
	return start + "/" + path
}

// file is held open by the broker, so it stays the same file whatever happens to its path.
type file struct {
	fd   int
	path string // with no link in it
}

func (f file) proc() string { return fmt.Sprintf("/proc/self/fd/%d", f.fd) }

// hold opens a file, if it is one that commands may change.
func (c *caller) hold(path string, flags int) (file, error) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC|flags, 0)
	if err != nil {
		return file{}, err
	}
	c.held = append(c.held, fd)
	if path, err = os.Readlink(file{fd: fd}.proc()); err != nil || !c.mayChange(path) {
		return file{}, unix.EPERM
	}
	return file{fd, path}, nil
}

// holdArg is hold for the file that the caller names. Flags may hold AT_EMPTY_PATH.
func (c *caller) holdArg(at pathArg, flagsArg int, follow bool) (file, error) {
	var path string
	if at.path != none && c.args[at.path] != 0 {
		if path = c.text(at.path); path == "" && !c.has(flagsArg, unix.AT_EMPTY_PATH) {
			return file{}, unix.ENOENT
		}
	}
	if follow || path == "" {
		return c.hold(c.locate(at.dir, path), 0)
	}
	return c.hold(c.locate(at.dir, path), unix.O_NOFOLLOW)
}

// entry is a name in a folder that is held open.
type entry struct {
	dir  file
	name string
}

func (e entry) path() string { return e.dir.path + "/" + e.name }

// holdEntry finds the name that the caller wants to make, move or remove.
func (c *caller) holdEntry(at pathArg) (e entry, err error) {
	path := strings.TrimRight(c.text(at.path), "/")
	if path == "" {
		return e, unix.ENOENT
	}
	path = c.locate(at.dir, path)
	slash := strings.LastIndexByte(path, '/')
	if e.name = path[slash+1:]; e.name == "." || e.name == ".." {
		return e, unix.EBUSY
	}
	if e.dir, err = c.hold(path[:slash+1], unix.O_DIRECTORY); err == nil && !c.mayChange(e.path()) {
		return e, unix.EPERM
	}
	return e, err
}

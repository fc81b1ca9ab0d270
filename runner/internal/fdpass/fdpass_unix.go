//go:build unix

package fdpass

import (
	"os"
	"syscall"
)

// Pair returns our end of a new connection, and the end to give away.
func Pair() (*Conn, *os.File, error) {
	syscall.ForkLock.RLock() // macOS has no SOCK_CLOEXEC.
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(fds[1])
	ours, err := Open(os.NewFile(uintptr(fds[0]), "socket"))
	return ours, os.NewFile(uintptr(fds[1]), "socket"), err
}

func encode(files []*os.File) []byte {
	if len(files) == 0 {
		return nil
	}
	var fds []int
	for _, file := range files {
		fds = append(fds, int(file.Fd()))
	}
	return syscall.UnixRights(fds...)
}

func decode(control []byte, flags int) (files []*os.File, whole bool) {
	messages, err := syscall.ParseSocketControlMessage(control)
	for _, message := range messages {
		fds, _ := syscall.ParseUnixRights(&message) // No other kind is sent.
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "stream"))
		}
	}
	return files, err == nil && flags&syscall.MSG_CTRUNC == 0
}

//go:build unix

package route

import (
	"bufio"
	"cmp"
	"errors"
	"net"
	"os"
	"strings"
	"syscall"
)

// receive reads what package shim sends. The caller closes the call's streams.
func receive(conn *net.UnixConn) (call Call, err error) {
	control := make([]byte, syscall.CmsgSpace(2*4))
	_, n, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return call, err
	}
	var fds []int
	if messages, _ := syscall.ParseSocketControlMessage(control[:n]); len(messages) == 1 {
		fds, _ = syscall.ParseUnixRights(&messages[0])
	}
	if len(fds) != 2 {
		return call, errors.New("the call came without its streams")
	}
	text := bufio.NewReader(conn)
	dir, dirErr := text.ReadString(0)
	command, commandErr := text.ReadString(0)
	if err := cmp.Or(dirErr, commandErr); err != nil {
		return call, errors.Join(err, syscall.Close(fds[0]), syscall.Close(fds[1]))
	}
	return Call{
		Command: strings.TrimSuffix(command, "\x00"), Dir: strings.TrimSuffix(dir, "\x00"),
		Stdout: os.NewFile(uintptr(fds[0]), "stdout"), Stderr: os.NewFile(uintptr(fds[1]), "stderr"),
	}, nil
}

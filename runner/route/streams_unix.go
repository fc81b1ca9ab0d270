//go:build unix

package route

import (
	"errors"
	"net"
	"os"
	"syscall"
)

// The command gets OpenCode's own descriptors, so its output never passes through the runner.
func sendStreams(conn *net.UnixConn, stdout, stderr *os.File) error {
	_, _, err := conn.WriteMsgUnix([]byte{0}, syscall.UnixRights(int(stdout.Fd()), int(stderr.Fd())), nil)
	return err
}

func receiveStreams(conn *net.UnixConn) (stdout, stderr *os.File, err error) {
	control := make([]byte, syscall.CmsgSpace(2*4))
	_, n, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, nil, err
	}
	if messages, _ := syscall.ParseSocketControlMessage(control[:n]); len(messages) == 1 {
		if fds, _ := syscall.ParseUnixRights(&messages[0]); len(fds) == 2 {
			return os.NewFile(uintptr(fds[0]), "stdout"), os.NewFile(uintptr(fds[1]), "stderr"), nil
		}
	}
	return nil, nil, errors.New("the call came without its streams")
}

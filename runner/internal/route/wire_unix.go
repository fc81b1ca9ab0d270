//go:build unix

package route

import (
	"bufio"
	"cmp"
	"errors"
	"net"
	"strings"

	"seconder/runner/internal/fdpass"
)

// receive reads what package shim sends. The caller closes the call's streams.
func receive(conn *net.UnixConn) (Call, error) {
	streams, err := fdpass.Receive(conn, "stream")
	text := bufio.NewReader(conn)
	dir, dirErr := text.ReadString(0)
	command, commandErr := text.ReadString(0)
	if cmp.Or(err, dirErr, commandErr) != nil || len(streams) != 2 {
		fdpass.Close(streams)
		return Call{}, errors.New("the call is incomplete")
	}
	return Call{strings.TrimSuffix(command, "\x00"), strings.TrimSuffix(dir, "\x00"), streams[0], streams[1]}, nil
}

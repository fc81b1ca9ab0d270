//go:build !unix

package route

import (
	"errors"
	"net"
	"os"
)

var errNoRoute = errors.New("runs need Linux or macOS; on Windows use WSL")

func sendStreams(*net.UnixConn, *os.File, *os.File) error { return errNoRoute }

func receiveStreams(*net.UnixConn) (stdout, stderr *os.File, err error) { return nil, nil, errNoRoute }

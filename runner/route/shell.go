package route

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
)

// request carries bytes, since JSON would alter a string that is not UTF-8.
type request struct{ Command, Dir []byte }

// Shell is the whole program when the binary is started as ShellName. It runs
// nothing itself: if the runner cannot be reached, the call is refused.
func Shell(args []string, dir string, stdout, stderr *os.File) int {
	status, err := forward(args, dir, stdout, stderr)
	if err != nil {
		fmt.Fprintln(stderr, "DENY: the runner did not answer:", err)
		return Refused
	}
	return status
}

func forward(args []string, dir string, stdout, stderr *os.File) (int, error) {
	if len(args) != 3 || args[1] != "-c" {
		return 0, errors.New("this shell takes only -c COMMAND")
	}
	// A relative address stays short, wherever the route is.
	if err := os.Chdir(filepath.Dir(args[0])); err != nil {
		return 0, err
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socketName})
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	if err := sendStreams(conn, stdout, stderr); err != nil {
		return 0, err
	}
	if err := json.NewEncoder(conn).Encode(request{Command: []byte(args[2]), Dir: []byte(dir)}); err != nil {
		return 0, err
	}
	var status [1]byte
	_, err = io.ReadFull(conn, status[:])
	return int(status[0]), err
}

// Package fdpass passes open files between processes over Unix sockets.
package fdpass

import (
	"cmp"
	"io"
	"net"
	"os"
	"runtime"
	"syscall"
)

// Conn is a stream in which files travel beside the bytes. One goroutine reads it.
type Conn struct {
	*net.UnixConn
	received []*os.File
}

// Open turns a Unix socket into a Conn, and closes the file.
func Open(socket *os.File) (*Conn, error) {
	defer socket.Close()
	conn, err := net.FileConn(socket)
	if err != nil {
		return nil, err
	}
	return &Conn{UnixConn: conn.(*net.UnixConn)}, nil
}

// Send writes data, which must not be empty, with a few files.
func (c *Conn) Send(data []byte, files ...*os.File) error {
	n, _, err := c.WriteMsgUnix(data, encode(files), nil)
	runtime.KeepAlive(files)
	if err == nil && n < len(data) {
		_, err = c.Write(data[n:])
	}
	return err
}

// Read keeps the files that come with the data for Take.
func (c *Conn) Read(data []byte) (int, error) {
	control := make([]byte, 128)
	n, size, flags, _, err := c.ReadMsgUnix(data, control)
	if err != nil || n == 0 {
		return 0, cmp.Or(err, io.EOF)
	}
	files, whole := decode(control[:size], flags)
	c.received = append(c.received, files...)
	if !whole {
		return 0, syscall.EMFILE // The data must not be taken to go with other files.
	}
	return n, nil
}

// Take returns the first files that have come, up to count. The caller closes them.
func (c *Conn) Take(count int) (files []*os.File) {
	count = min(count, len(c.received))
	files, c.received = c.received[:count:count], c.received[count:]
	return files
}

// Close closes files that were received.
func Close(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

package opencode

import (
	"io"
	"math"
	"os"
	"time"
)

// spool is a file with no name, for a stream of OpenCode's. A pipe would lose
// what OpenCode has yet to write when it exits; a named file could keep a key.
type spool struct{ *os.File }

func newSpool(dir string) (spool, error) {
	file, err := os.CreateTemp(dir, "spool-")
	if err == nil {
		_ = os.Remove(file.Name()) // Windows refuses, and Close tries again.
	}
	return spool{file}, err
}

func (s spool) Close() error {
	defer os.Remove(s.Name())
	return s.File.Close()
}

// reader reads from the start, and leaves alone the offset at which OpenCode writes.
func (s spool) reader() io.Reader { return io.NewSectionReader(s, 0, math.MaxInt64) }

// follow returns a reader that waits for more until done is closed, and calls idle while it does.
func (s spool) follow(done <-chan struct{}, idle func()) io.Reader {
	return &follower{s.reader(), done, idle}
}

type follower struct {
	file io.Reader
	done <-chan struct{} // nil once it has been seen closed
	idle func()
}

func (f *follower) Read(p []byte) (int, error) {
	for {
		n, err := f.file.Read(p)
		if err != io.EOF || f.done == nil {
			return n, err
		}
		if n > 0 {
			return n, nil
		}
		select {
		case <-f.done:
			f.done = nil // and read once more: something may have come since
		case <-time.After(10 * time.Millisecond):
			f.idle()
		}
	}
}

package secret

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"syscall"
)

// maxPending bounds the output that waits for the end of its line.
const maxPending = 64 << 10

// Pipe returns a file for a command to write to, whose text reaches out masked.
// Call end when the command has ended: it returns once all of that has been passed on.
// What a background process writes after that is dropped, and the process goes on.
func (m *Masker) Pipe(out io.Writer) (in *os.File, end func() error, err error) {
	from, in, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	// A background process may hold the pipe open, so a mark tells where the command's output ends.
	mark, done := []byte(rand.Text()), make(chan error, 1)
	go func() {
		defer from.Close()
		err := m.copy(out, from, mark)
		if done <- err; err == nil {
			_, _ = io.Copy(io.Discard, from)
		}
	}()
	return in, func() error {
		_, _ = in.Write(mark) // It fails only if copy has failed.
		if err := cmp.Or(<-done, in.Close()); !errors.Is(err, syscall.EPIPE) {
			return err
		}
		return nil // The reader has had enough, as head does, and the command has been told so in turn.
	}, nil
}

// copy masks what it reads up to the mark.
func (m *Masker) copy(out io.Writer, from io.Reader, mark []byte) error {
	buffer := make([]byte, 4<<10) // Most commands print less.
	for pending, last := buffer[:0], false; !last; {
		n, err := from.Read(buffer[len(pending):])
		if len(pending)+n == len(buffer) && len(buffer) < 2*maxPending {
			buffer = append(buffer, make([]byte, 2*maxPending-len(buffer))...)
		}
		pending, _, last = bytes.Cut(buffer[:len(pending)+n], mark)
		ready := len(pending)
		last = last || err != nil
		if !last {
			ready = settled(pending)
		}
		if ready > 0 {
			if _, err := io.WriteString(out, m.Text(string(pending[:ready]))); err != nil {
				return err
			}
		}
		pending = buffer[:copy(buffer, pending[ready:])]
	}
	return nil
}

// settled returns how much of the output can be masked without knowing what follows.
func settled(output []byte) int {
	ready := bytes.LastIndexByte(output, '\n') + 1
	if len(output)-ready > maxPending {
		// A long line is cut between words if it has any, and always short of a mark that is yet incomplete.
		ready = len(output) - maxToken
		ready -= maxKey - 1 - bytes.LastIndexAny(output[ready-maxKey:ready], " \t\r\"',;")
	}
	key := bytes.LastIndex(output[:ready], []byte(keyHeader))
	if key >= 0 && ready-key < maxKey && !bytes.Contains(output[key:ready], []byte("-----END")) && len(output)-key <= maxPending+maxKey {
		return key
	}
	return ready
}

package opencode

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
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

// tail returns the last bytes so far. They only explain a failure, so what cannot be read is left out.
func (s spool) tail(size int64) string {
	info, err := s.Stat()
	if err != nil {
		return ""
	}
	text, _ := io.ReadAll(io.NewSectionReader(s, max(0, info.Size()-size), size))
	return string(text)
}

const (
	// maxString is far more than an answer needs, and than any command that a shell can be given.
	maxString = 1 << 20
	maxLine   = 6 * maxString
	// clipMark ends a string that was longer than maxString.
	clipMark = " [clipped by seconder]"
)

// readLines calls each with every line of JSON, in bounded memory: the rest of a long string is dropped as it
// goes by, and what is left is still JSON. At the end of the input it reads on as long as more returns true.
func readLines(r io.Reader, more func() bool, each func(line string) error) error {
	in := bufio.NewReaderSize(r, 64<<10)
	var line clipper
	for {
		b, err := in.ReadByte()
		switch {
		case errors.Is(err, io.EOF):
			if !more() {
				return nil // An unfinished last line is dropped: OpenCode was stopped while writing it.
			}
		case err != nil:
			return err
		case len(line.text) > maxLine:
			return fmt.Errorf("an event of OpenCode's is over the limit of %d MB", maxLine>>20)
		case b != '\n':
			line.add(b)
		default:
			if err := each(string(line.text)); err != nil {
				return err
			}
			line = clipper{text: line.text[:0]}
		}
	}
}

type clipper struct {
	text     []byte
	inString bool
	start    int // of the string, in text
	escape   int // bytes left of an escape sequence
	dropping bool
}

func (c *clipper) add(b byte) {
	switch {
	case c.escape == 1 && b == 'u':
		c.escape = 4
	case c.escape > 0:
		c.escape--
	case b == '"':
		c.inString, c.start, c.dropping = !c.inString, len(c.text), false
	case c.inString:
		const continuation = 0b10 // the top bits of a byte in the middle of a character
		if !c.dropping && len(c.text)-c.start > maxString && b>>6 != continuation {
			c.text, c.dropping = append(c.text, clipMark...), true
		}
		if b == '\\' {
			c.escape = 1
		}
	}
	if !c.dropping {
		c.text = append(c.text, b)
	}
}

package opencode

import (
	"bufio"
	"errors"
	"fmt"
	"io"
)

const (
	// maxString is far more than an answer needs, and than any command that a shell can be given.
	maxString = 1 << 20
	maxLine   = 6 * maxString
	// clipMark ends a string that was longer than maxString.
	clipMark = " [clipped by seconder]"
)

// readLines calls each with every line of JSON, in bounded memory: the rest
// of a long string is dropped as it goes by, and what is left is still JSON.
func readLines(r io.Reader, each func(line string) error) error {
	in := bufio.NewReaderSize(r, 64<<10)
	var line clipper
	for {
		b, err := in.ReadByte()
		switch {
		case errors.Is(err, io.EOF):
			return nil // An unfinished last line is dropped: OpenCode was stopped while writing it.
		case err != nil:
			return err
		case len(line.text) > maxLine:
			return fmt.Errorf("an event of OpenCode's is over the limit of %d MB", maxLine>>20)
		case b != '\n':
			line.add(b)
			continue
		}
		if err := each(string(line.text)); err != nil {
			return err
		}
		line = clipper{text: line.text[:0]}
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

package policy

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxTOMLBytes = 1 << 20
	maxJSONBytes = 64 << 10
)

// An entry is one key of a file, in dotted form, with its value: a string,
// float64, bool, []string or mark.
type entry struct {
	key   string
	value any
	origin
}

// A mark stands for a value that is no setting's.
type mark int

const (
	opensTable mark = iota // its keys follow
	opensItem              // the same, in a list of tables
	otherValue             // a date, a null or a mixed list
)

// join adds a name to a dotted key. A name that holds a dot is one name, and so no known key.
func join(key, name string) string {
	if name == "" || strings.Contains(name, ".") {
		name = fmt.Sprintf("%q", name)
	}
	return strings.TrimPrefix(key+"."+name, ".")
}

// A document is the text of a file, and the entries found in it so far.
type document struct {
	text    string
	entries []entry
	last    origin // of the byte at offset
	offset  int
}

func newDocument(name string, data []byte, limit int) (*document, error) {
	if len(data) > limit {
		return nil, fmt.Errorf("%s: larger than the limit of %d KiB", name, limit>>10)
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	return &document{text: strings.ReplaceAll(text, "\r\n", "\n"), last: origin{name, 1}}, err
}

// at returns the origin of a byte that is not before the last one asked for.
func (d *document) at(offset int) origin {
	d.last.line += strings.Count(d.text[d.offset:offset], "\n")
	d.offset = offset
	return d.last
}

// readFile returns at most one byte more than limit.
func readFile(name string, limit int64) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit+1))
}

// readRegular returns nil for a file that is absent. It refuses a link,
// whose target would be quoted in errors, and a pipe, which would block.
func readRegular(name string, limit int64) ([]byte, error) {
	info, err := os.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s: must be a regular file, not a link or a folder", name)
	}
	return readFile(name, limit)
}

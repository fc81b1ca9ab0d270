// Package config decodes TOML and JSON files into structs, and remembers the
// line that each value came from. Start with TOML or JSON, call File.Decode for
// each struct that takes some of the keys, and end with File.Done.
//
// The decoders match keys in any case and do not say where a key stands, so
// the package lists a file's keys itself. Field describes the struct tags.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A File is the text of a config file, with the keys that no struct has taken yet.
type File struct {
	name  string
	text  []byte
	keys  []key
	known []string // the keys of the structs so far

	respelled []byte // what the decoder gets in place of text[:copied]
	copied    int
	// unmarshal returns the offset of the value that it could not decode.
	unmarshal func(text []byte, into any) (offset int, err error)
}

// A key is spelled as a Field's is.
type key struct {
	name         string
	offset, line int
	shift        int // how much later it stands in what the decoder gets
}

func newFile(name string, data []byte, limit int) (*File, error) {
	if len(data) > limit {
		return nil, fmt.Errorf("%s: larger than the limit of %d KiB", name, limit>>10)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return &File{name: name, text: bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))}, err
}

// add notes a key, which must not stand before the last one.
func (f *File) add(name string, offset int) {
	last := key{line: 1}
	if len(f.keys) > 0 {
		last = f.keys[len(f.keys)-1]
	}
	line := last.line + bytes.Count(f.text[last.offset:offset], []byte("\n"))
	f.keys = append(f.keys, key{name, offset, line, len(f.respelled) - f.copied})
}

// makeWhole respells a number such as 3000.0 or 3e3, which the decoders refuse for an integer.
func (f *File) makeWhole(offset, length int) {
	n, err := strconv.ParseFloat(strings.ReplaceAll(string(f.text[offset:offset+length]), "_", ""), 64)
	if err == nil && n == math.Trunc(n) && math.Abs(n) <= math.MaxInt32 {
		f.respelled = strconv.AppendInt(append(f.respelled, f.text[f.copied:offset]...), int64(n), 10)
		f.copied = offset + length
	}
}

func (f *File) origin(k key) Origin { return Origin{k.name, f.name + ":" + strconv.Itoa(k.line)} }

func (f *File) syntaxFault(offset int, message string) error {
	// The parsers name only the first byte of such a character.
	if r, size := utf8.DecodeRune(f.text[offset:]); size > 1 && unseen(r) != "" {
		message = "has " + unseen(r) + "; delete it, or type a plain space"
	}
	return fmt.Errorf("%s:%d: %s", f.name, 1+bytes.Count(f.text[:offset], []byte("\n")), message)
}

// Empty reports whether every key has been taken.
func (f *File) Empty() bool { return len(f.keys) == 0 }

// Decode takes the keys that the struct at into has, checks their values, and adds them to origins.
func (f *File) Decode(into any, origins Origins, check Checker) error {
	if f.Empty() {
		return nil
	}
	offset, err := f.unmarshal(slices.Concat(f.respelled, f.text[f.copied:]), into)
	fields := map[string]Field{}
	for _, field := range Fields(into) {
		fields[field.Key], f.known = field, append(f.known, field.Key)
	}
	seen, rest := map[string]bool{}, f.keys[:0]
	for i, k := range f.keys {
		field, known := fields[k.name]
		last := i == len(f.keys)-1
		undecoded := err != nil && (last || f.keys[i+1].offset+f.keys[i+1].shift > offset || k.offset+k.shift == offset)
		// go-toml takes [table] for a list of one table.
		_, isList := fields[item(k.name, 1)]
		bare := isList && (last || f.keys[i+1].name != item(k.name, 1))
		switch origin := f.origin(k); {
		case seen[k.name]:
			return origin.Fault("is given twice")
		case known && (undecoded || bare):
			want, _ := field.describe(field.zero(), check)
			return origin.Fault("must be " + want)
		case undecoded:
			return origin.Fault(strings.TrimPrefix(err.Error(), "toml: "))
		case !known:
			rest = append(rest, k)
		default:
			origins[field.Pointer()] = origin
			if err := field.Check(check); err != nil {
				return origin.Fault(err.Error())
			}
		}
		seen[k.name] = true
	}
	f.keys = rest
	return nil
}

// Skip takes the keys of these top-level names without reading them.
func (f *File) Skip(names ...string) {
	f.keys = slices.DeleteFunc(f.keys, func(k key) bool {
		top, _, _ := strings.Cut(k.name, ".")
		return slices.Contains(names, top)
	})
}

// Done reports the first key that no struct has taken.
func (f *File) Done() error {
	if f.Empty() {
		return nil
	}
	origin := f.origin(f.keys[0])
	table, name := splitKey(origin.Key)
	for table != "" && !slices.ContainsFunc(f.known, func(known string) bool { return strings.HasPrefix(known, table) }) {
		table, name = splitKey(table[:len(table)-1])
	}
	var siblings []string
	for _, known := range f.known {
		switch knownTable, knownName := splitKey(known); {
		case known == origin.Key[:len(table)+len(name)]:
			return origin.Fault("unknown key; " + known + " cannot be opened as one table")
		case knownName == name && !strings.Contains(known, "["):
			// A TOML key belongs to the last header above it, which is easily overlooked.
			return origin.Fault("unknown key; did you mean " + known + "?")
		case knownTable == table && !strings.HasSuffix(known, "]") && !slices.Contains(siblings, knownName):
			siblings = append(siblings, knownName)
		}
	}
	return origin.Fault("unknown key; the keys here are " + strings.Join(siblings, ", "))
}

// join adds a name to a key. A name with a dot or a bracket is quoted, so that it passes for no known key.
func join(key, name string) string {
	if name == "" || strings.ContainsAny(name, ".[") || strconv.QuoteToASCII(name) != `"`+name+`"` {
		name = strconv.QuoteToASCII(name)
	}
	return strings.TrimPrefix(key+"."+name, ".")
}

// splitKey cuts a key after its last dot.
func splitKey(key string) (table, name string) {
	i := strings.LastIndex(key, ".") + 1
	return key[:i], key[i:]
}

// Read returns a file's bytes, but at most one more than any config file may hold.
func Read(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxTOMLBytes+1))
}

// ReadRegular is Read, but returns nil for a file that is absent. It refuses a
// link, whose target would be quoted in errors, and a pipe, which would block.
func ReadRegular(name string) ([]byte, error) {
	info, err := os.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s: must be a regular file, not a link or a folder", name)
	}
	return Read(name)
}

package repo

import (
	"bytes"
	"context"
	"io"
	"path"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// media are the extensions of files that may look like text in part, and are not.
const media = "png jpg jpeg gif webp ico bmp pdf wav mp3 mp4 ttf otf woff woff2"

// alwaysText are the extensions and names, beside those of source files, of files that programs obey.
const alwaysText = "html htm vue svelte xml json yml yaml toml mk gradle cmake makefile dockerfile"

// diffBinaryAsText gives a diff to the files that are text although git calls their change binary:
// those in UTF-16 or with NULs. One that replaced a binary file is shown as if it were new.
func (s *Snapshot) diffBinaryAsText(ctx context.Context, changes []Change) error {
	var suspects []entry
	source := map[string]bool{}
	for _, c := range changes {
		if c.Kind == Binary && !hasExtension(c.Path, media) {
			suspects = append(suspects, c.old, c.new)
			if isSource(c.Path) || hasExtension("."+path.Base(c.Path), alwaysText) {
				source[c.old.id], source[c.new.id] = true, true
			}
		}
	}
	const tooLarge, sample = "large", 1 << 20 // A file that cannot be shown is told from data by its start.
	readable := map[string]string{}           // the id of a blob that git takes for text, by the id of the file's
	err := s.streamBlobs(ctx, suspects, func(id string, size int64, content io.Reader) error {
		wanted := size
		if size > maxFileDiff {
			wanted = sample
		}
		data, err := readFirst(content, wanted)
		switch text, isText := asText(data, source[id]); {
		case !isText || err != nil:
		case size > maxFileDiff:
			readable[id] = tooLarge
		default:
			readable[id], err = s.storeBlob(text)
		}
		return err
	})
	if err != nil {
		return err
	}
	before, after := listing{}, listing{}
	for i, c := range changes {
		switch from, to := readable[c.old.id], readable[c.new.id]; {
		case c.Kind != Binary:
		case to == tooLarge:
			changes[i].Kind = Large
		case to != "" || c.new.mode == 0:
			if to != "" {
				after[c.Path] = entry{c.new.mode, to}
			}
			if from != "" && from != tooLarge && from != to {
				before[c.Path] = entry{c.old.mode, from}
			}
		}
	}
	revealed, err := s.textDiffsByPath(ctx, before, after)
	for i, c := range changes {
		if r, ok := revealed[c.Path]; ok {
			changes[i].Kind, changes[i].Diff = r.Kind, r.Diff
		}
	}
	return err
}

// asText returns a file as UTF-8 with a sign for each run of NULs, and whether it is text.
// A source file always is: any bytes can be put into a comment to make it look binary.
func asText(data []byte, source bool) ([]byte, bool) {
	var nuls [2]int // at even and at odd offsets
	for i, b := range data {
		if b == 0 {
			nuls[i%2]++
		}
	}
	decoder := transform.Transformer(transform.Nop)
	for i, order := range []unicode.Endianness{unicode.BigEndian, unicode.LittleEndian} {
		if len(data)%2 == 0 && nuls[i] > max(len(data)/8, 8*nuls[1-i], 2) {
			decoder = unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder()
		}
	}
	data, _, _ = transform.Bytes(unicode.BOMOverride(decoder), data)
	if isPointer(data) || !source && !looksLikeText(data) {
		return nil, false
	}
	text := make([]byte, 0, len(data))
	for i, b := range data {
		switch {
		case b == 0 && i > 0 && data[i-1] == 0:
		case isControl(b):
			text = utf8.AppendRune(text, '␀'+rune(b))
		default:
			text = append(text, b)
		}
	}
	return text, true
}

func isControl(b byte) bool { return b < ' ' && (b < '\t' || b > '\r') && b != '\x1b' }

// looksLikeText allows any number of NULs, and a few other control characters.
func looksLikeText(data []byte) bool {
	printable := 0
	for _, b := range data {
		if !isControl(b) {
			printable++
		}
	}
	others := len(data) - printable - bytes.Count(data, []byte{0})
	return bytes.HasPrefix(data, []byte("#!")) || printable == len(data) || printable >= 10 && others*50 <= printable
}

// isBinary decides as git does.
func isBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0 }

package repo

import (
	"bytes"
	"context"
	"path"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// media are the extensions of files that may look like text in part, and are not.
const media = "png jpg jpeg gif webp ico bmp pdf wav mp3 mp4 ttf otf woff woff2"

// alwaysText are the extensions and names, beside those of source files, of files that programs obey.
const alwaysText = "html htm vue svelte xml json yml yaml toml mk gradle cmake makefile dockerfile"

// revealText gives a diff to the files that are text although git calls their change binary:
// those in UTF-16 or with NULs. One that replaced a binary file is shown as if it were new.
func (s *Snapshot) revealText(ctx context.Context, changes []Change) error {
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
	const tooLarge = "large"
	readable := map[string]string{} // the id of a blob that git takes for text, by the id of the file's
	err := s.eachBlob(ctx, suspects, maxFileDiff+1, func(id string, data []byte) (err error) {
		if text, ok := asText(data, source[id]); ok && len(data) > maxFileDiff {
			readable[id] = tooLarge
		} else if ok {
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
	revealed, err := s.patchesByPath(ctx, before, after)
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
	isControl := func(b byte) bool { return b < ' ' && (b < '\t' || b > '\r') && b != '\x1b' }
	var printable, controls int
	for _, b := range data {
		if !isControl(b) {
			printable++
		} else if b != 0 {
			controls++
		}
	}
	looksLikeText := printable == len(data) || printable >= 10 && controls*50 <= printable
	if isPointer(data) || !source && !bytes.HasPrefix(data, []byte("#!")) && !looksLikeText {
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

package repo

import (
	"bytes"
	"context"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// revealText shows, as if it were new, a file that is text although git calls its
// change binary: one that replaced a binary file, is UTF-16, or has a stray NUL.
func (s *Snapshot) revealText(ctx context.Context, changes []Change, after listing) error {
	var suspects []entry
	for _, c := range changes {
		if c.Kind == Binary {
			suspects = append(suspects, after[c.Path])
		}
	}
	readable := map[string]string{} // the id of a blob that git takes for text, by the id of the file's
	err := s.eachBlob(ctx, suspects, maxFileDiff+1, func(id string, data []byte) (err error) {
		if text, ok := asText(data); ok {
			readable[id], err = s.store(text)
		}
		return err
	})
	if err != nil {
		return err
	}
	files, places := listing{}, map[string]int{}
	for i, c := range changes {
		if e := after[c.Path]; c.Kind == Binary && readable[e.id] != "" {
			files[c.Path], places[c.Path] = entry{e.mode, readable[e.id]}, i
		}
	}
	added, err := s.patches(ctx, nil, files)
	for _, c := range added {
		changes[places[c.Path]].Kind, changes[places[c.Path]].Diff = c.Kind, c.Diff
	}
	return err
}

func asText(data []byte) ([]byte, bool) {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	nuls := bytes.Count(text, []byte{0})
	ok := !isPointer(text) && (nuls == 0 || bytes.HasPrefix(text, []byte("#!")) || utf8.Valid(text) && nuls*10 < len(text))
	return bytes.ReplaceAll(text, []byte{0}, []byte("␀")), ok
}

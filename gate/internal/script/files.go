package script

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"seconder/gate/shell"
	"seconder/internal/secret"
)

// A file is a script as it would be when it is run.
type file struct {
	text      string
	err       error
	binary    bool
	truncated bool
	written   bool // some of it comes from the line
}

// read returns a file as the line has left it so far.
func (in *Inspector) read(name string) file {
	d, written := in.drafts[name]
	if !written {
		return in.load(name)
	}
	var f file
	if d.base != "" {
		f = in.load(d.base)
	}
	if len(d.text) > 0 && (f.err == nil || errors.Is(f.err, os.ErrNotExist)) {
		f = in.limited(f.text + string(d.text))
		f.written = true
	}
	return f
}

func (in *Inspector) load(name string) file {
	if secret.IsEnv(name, nil) { // Its text would reach the judge and the reasons.
		return file{err: errors.New("it is an env file")}
	}
	source, err := in.Place.OpenFile(name)
	if err != nil {
		return file{err: err}
	}
	defer source.Close()
	decoded := bufio.NewReader(transform.NewReader(source, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	// As bash does, take a NUL early in the first line for a compiled program, and skip later ones.
	head, err := decoded.Peek(80)
	if err != nil && !errors.Is(err, io.EOF) {
		return file{err: err}
	}
	if first, _, _ := strings.Cut(string(head), "\n"); strings.Contains(first, "\x00") {
		return file{binary: true}
	}
	data, err := io.ReadAll(io.LimitReader(decoded, int64(in.limits.MaxFileBytes)+1))
	if err != nil {
		return file{err: err}
	}
	f := in.limited(string(data))
	f.text = strings.NewReplacer("\x00", "", "\r\n", "\n").Replace(f.text)
	return f
}

func (in *Inspector) limited(text string) file {
	if len(text) > in.limits.MaxFileBytes {
		return file{text: strings.ToValidUTF8(text[:in.limits.MaxFileBytes], ""), truncated: true}
	}
	return file{text: text}
}

// languageOf returns the language of a file that is run by its path, or "" if
// it is a program of some other kind.
func languageOf(f file) shell.Language {
	first, _, _ := strings.Cut(f.text, "\n")
	line, ok := strings.CutPrefix(first, "#!")
	switch {
	case f.binary:
		return ""
	case !ok:
		return shell.Bash
	}
	for word := range strings.FieldsSeq(line) {
		if language := shell.LanguageOf(word); language != "" {
			return language
		}
	}
	return ""
}

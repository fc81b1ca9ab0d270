package script

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path"
	"slices"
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

// A draft is a file that the line writes, so that the disk does not tell what
// it would hold when it is run.
type draft struct {
	base string // the file on disk that it starts with, if any
	text []byte // what follows that
}

func (in *Inspector) draft(name string) draft {
	if d, ok := in.drafts[name]; ok {
		return d
	}
	return draft{base: name}
}

func (in *Inspector) extend(name, text string) {
	d := in.draft(name)
	d.text = append(d.text, text...)
	in.drafts[name] = d
}

// buildTools make programs, at paths that their arguments need not tell.
const buildTools = "go cc gcc g++ c++ clang clang++ rustc cargo zig swift make gmake cmake ninja meson bazel venv virtualenv uv"

// noteWrites remembers what c puts into files, for a later command that runs them.
func (in *Inspector) noteWrites(c shell.Command) {
	abs := func(file string) string { return shell.Abs(c.Dir, file) }
	for _, access := range c.Accesses {
		text := shell.Unknown
		if access.Stdout {
			text = c.Output
		}
		if access.Mode == shell.Write {
			in.drafts[abs(access.Target)] = draft{}
		}
		if access.Mode == shell.Write || access.Mode == shell.Append {
			in.extend(abs(access.Target), text)
		}
	}
	switch name := c.Name(); {
	case shell.Listed("cp mv ln install", name):
		if a := shell.Split(c.Args[1:], "-m -o -g"); len(a.Operands) == 2 {
			from, to := a.Operands[0], a.Operands[1]
			if strings.HasSuffix(to, "/") || to == "." {
				to += "/" + path.Base(from)
			}
			d := in.draft(abs(from))
			d.text = slices.Clip(d.text)
			in.drafts[abs(to)] = d
		}
	case shell.Listed("curl wget", name):
		for _, target := range shell.Split(c.Args[1:], "-o -O --output").Values("-o -O --output --output-document") {
			in.drafts[abs(target)] = draft{text: []byte(shell.Unknown)}
		}
	case shell.Listed(buildTools, name):
		in.built = true
	case shell.Listed("sed perl", name):
		if a := shell.Split(c.Args[1:], "-e -i?"); a.Has("-i --in-place") {
			for _, target := range a.Operands {
				in.extend(abs(target), "\n"+shell.Unknown+"\n")
			}
		}
	}
}

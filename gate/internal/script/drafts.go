package script

import (
	"path"
	"slices"
	"strings"

	"seconder/gate/shell"
)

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

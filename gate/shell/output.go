package shell

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A stream is what flows through a pipe, as far as it is known.
type stream struct {
	text []byte
	file string // set if it is the whole of a file
}

func (s stream) String() string { return string(s.text) }

func textStream(text string) stream { return stream{text: []byte(text)} }

func unknownStream() stream { return textStream(Unknown) }

// open returns what reading file would yield.
func (w *walker) open(file string) stream {
	if Listed("- /dev/stdin /dev/fd/0", file) {
		return w.stdin
	}
	if s, ok := w.pipes[file]; ok {
		return s
	}
	if file == "/dev/null" {
		return stream{}
	}
	return stream{[]byte(Unknown), file}
}

func (w *walker) print(s stream) {
	if len(s.text) == 0 || !w.spend(len(s.text)) {
		return
	}
	if len(w.stdout.text) > 0 {
		s.file = ""
	}
	*w.stdout = stream{append(w.stdout.text, s.text...), s.file}
}

// capture returns what body prints.
func (w *walker) capture(body func()) stream {
	outer := w.stdout
	w.stdout = &stream{}
	defer func() { w.stdout = outer }()
	body()
	return *w.stdout
}

// someFile is the output of a program that lists files under the working folder.
const someFile = "./" + Unknown + "\n"

// systemFolder is the output of a tool that says where it is installed.
const systemFolder = "/usr/local/lib/" + Unknown + "\n"

// output returns what c would print. It knows the programs by which lines
// commonly make up a path or a command.
func (w *walker) output(c *Command) stream {
	name, args := c.Name(), c.Args[1:]
	a := Split(args, "")
	switch name {
	case ":", "true", "false", "test", "[", "exit", "return":
		return stream{}
	case "mkdir":
		for _, dir := range a.Operands {
			w.noteFolder(Abs(c.Dir, dir))
		}
		return stream{}
	case "mktemp":
		file := w.temporary(*c)
		w.noteFolder(file)
		return textStream(file + "\n")
	case "pyenv", "rbenv", "nodenv", "mise", "fnm", "opam", "conda", "mamba", "micromamba", "brew", "direnv":
		if Listed("init activate shell.bash shell shellenv hook export", a.Operand(0)) || slices.Equal(a.Operands, []string{"env"}) {
			return textStream(":\n") // Code for eval that sets up the tool, and runs nothing of the project's.
		}
	case "cat":
		return w.capture(func() {
			if len(a.Operands) == 0 {
				w.print(w.stdin)
			}
			for _, file := range a.Operands {
				w.print(w.open(file))
			}
		})
	case "tee":
		mode := Write
		if a.Has("-a --append") {
			mode = Append
		}
		for _, file := range a.Operands {
			c.Accesses = append(c.Accesses, Access{mode, file, true})
		}
		c.Output = w.stdin.String()
		return w.stdin
	case "apply_patch":
		c.Accesses = PatchAccesses(cmp.Or(a.Operand(0), w.stdin.String()))
		w.spend(len(w.stdin.text))
	case "sort", "uniq", "head", "tail", "tac", "grep", "egrep", "rg":
		if a.Has("-l -L --files --files-with-matches") {
			return textStream(listing(Split(args, "-e -g -t --include --exclude --exclude-dir").Operand(1)))
		}
		// A choice among names is still such a name, but a choice among lines of code is other code.
		if w.stdin.file == "" && w.spend(len(w.stdin.text)) && slices.Contains(w.stdin.text, 0) && !a.Has("-o -c") {
			return w.stdin
		}
	case "base64", "xxd", "rev":
		w.spend(len(w.stdin.text))
		return textStream(decode(name, a, w.stdin.String()))
	case "echo":
		return textStream(echo(args))
	case "printf":
		return textStream(w.printf(Split(args, "+").Operands))
	}
	return textStream(w.printedPath(*c, a))
}

// printedPath returns the path or paths that c would print, or Unknown.
func (w *walker) printedPath(c Command, a Arguments) string {
	last := a.Operand(max(0, len(a.Operands)-1))
	switch c.Name() {
	case "pwd":
		return c.Dir + "\n"
	case "dirname":
		if last != Unknown {
			return path.Dir(last) + "\n"
		}
	case "basename":
		return strings.TrimSuffix(path.Base(a.Operand(0)), a.Operand(1)) + "\n"
	case "realpath", "readlink":
		return Abs(c.Dir, last) + "\n"
	case "which", "command", "type":
		return "/usr/bin/" + path.Base(last) + "\n"
	case "find":
		return strings.Join(SplitFind(c.Args[1:]).Found(), "\n") + "\n"
	case "ls":
		if strings.ContainsAny(last, "*?[") {
			return strings.Join(a.Operands, "\n") + "\n"
		}
		return someFile
	case "fd", "fdfind":
		return listing(a.Operand(1))
	case "git":
		switch root := filepath.ToSlash(w.Place.Root); {
		case a.Has("--show-toplevel"):
			return root + "\n"
		case a.Has("--git-dir --git-common-dir --absolute-git-dir"):
			return root + "/.git\n"
		case a.Operand(0) == "ls-files" && strings.Contains(last, "*"):
			return "./" + Unknown + "/" + path.Base(last) + "\n"
		case a.Has("--name-only -l") || a.Operand(0) == "ls-files":
			return someFile
		}
	case "go":
		switch {
		case a.Operand(0) != "env":
		case Listed("GOPATH GOBIN GOMODCACHE", last):
			return w.scalar("GOPATH") + "\n"
		case last == "GOCACHE":
			return w.scalar("XDG_CACHE_HOME") + "/go-build\n"
		case last == "GOROOT":
			return systemFolder
		}
	case "npm", "pnpm", "brew", "rustc":
		if a.Has("-g --global") && Listed("root prefix bin", last) || a.Has("--prefix") && c.Name() == "brew" || last == "sysroot" {
			return systemFolder
		}
	}
	return Unknown
}

// temporary returns the path that mktemp would make.
func (w *walker) temporary(c Command) string {
	a := Split(c.Args[1:], "-p --suffix")
	if template := a.Operand(0); template != "" && !a.Has("-t -p --tmpdir") {
		return Abs(c.Dir, template) + Unknown
	}
	return cmp.Or(append(a.Values("-p --tmpdir"), w.scalar("TMPDIR"))...) + "/tmp." + Unknown
}

func listing(dir string) string { return cmp.Or(dir, ".") + "/" + Unknown + "\n" }

func decode(program string, a Arguments, text string) string {
	packed := strings.Join(strings.Fields(text), "")
	var decoded []byte
	var err error
	switch {
	case len(a.Operands) > 0:
		return Unknown
	case program == "base64" && a.Has("-d -D --decode"):
		decoded, err = base64.StdEncoding.DecodeString(packed)
	case program == "xxd" && a.Has("-r") && a.Has("-p"):
		decoded, err = hex.DecodeString(packed)
	case program == "rev":
		decoded = []byte(strings.TrimSuffix(text, "\n"))
		slices.Reverse(decoded)
	}
	if err != nil || decoded == nil {
		return Unknown
	}
	return strings.ToValidUTF8(string(decoded), Unknown)
}

func echo(args []string) string {
	n := 0
	for n < len(args) && len(args[n]) > 1 && args[n][0] == '-' && strings.Trim(args[n][1:], "neE") == "" {
		n++
	}
	options, text := strings.Join(args[:n], ""), strings.Join(args[n:], " ")
	if strings.Contains(options, "e") {
		text = DecodeEscapes(text)
	}
	if strings.Contains(options, "n") {
		return text
	}
	return text + "\n"
}

// printf repeats its format until the arguments are used up, and ignores widths.
func (w *walker) printf(args []string) string {
	if len(args) == 0 {
		return ""
	}
	var out strings.Builder
	format, args := DecodeEscapes(args[0]), args[1:]
	for used := true; used && w.spend(len(format)); used = used && len(args) > 0 {
		used = false
		for rest := format; rest != ""; {
			before, after, _ := strings.Cut(rest, "%")
			out.WriteString(before)
			after = strings.TrimLeft(after, "-+ #0123456789.")
			if after == "" {
				break
			}
			verb := after[0]
			rest = after[1:]
			switch {
			case verb == '%':
				out.WriteByte('%')
			case len(args) == 0:
			case verb == 'b':
				out.WriteString(DecodeEscapes(args[0]))
				args, used = args[1:], true
			default:
				out.WriteString(args[0])
				args, used = args[1:], true
			}
		}
	}
	return out.String()
}

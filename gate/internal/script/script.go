// Package script follows the scripts that a line's commands would run, and the
// scripts that those would run. Start with NewInspector.
//
// A shell script gets the whole analysis of package shell. In other languages
// it finds the calls that start a command or a script and, in code that the
// line itself holds, those that open a file or a connection. It does not follow
// imports, and code that hides a call from a reader hides it from this package.
package script

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"seconder/gate/shell"
	"seconder/internal/realpath"
)

// Limits bound the inspection of one line. The tags are those of a policy's [script_inspection], in which a
// repository may not change them: whether a lower limit is tighter depends on the outcome.
type Limits struct {
	MaxFileBytes  int `toml:"max_file_bytes" range:"1"`
	MaxTotalBytes int `toml:"max_total_bytes" range:"1"`
	MaxDepth      int `toml:"max_depth"`
	MaxScripts    int `toml:"max_scripts" range:"1"`
}

// DefaultLimits are those of a policy that sets none.
var DefaultLimits = Limits{MaxFileBytes: 256 << 10, MaxTotalBytes: 512 << 10, MaxDepth: 4, MaxScripts: 16}

// Kind says why some code could not be inspected. It is the key under which a policy gives the outcome.
type Kind string

// The kinds of Problem.
const (
	Truncated    Kind = "on_truncated"     // a file is larger than MaxFileBytes
	Unreadable   Kind = "on_unreadable"    // a file is missing, or cannot be read or parsed
	DynamicChild Kind = "on_dynamic_child" // only running the line would tell what is run
	Limit        Kind = "on_limit"         // one of the other three limits was reached
)

// A Problem is code that could not be inspected.
type Problem struct {
	Kind   Kind
	Reason string
}

// A Text is the content of a script file that was inspected.
type Text struct{ Path, Content string }

// A Report holds all that one command would run through scripts, at any depth.
type Report struct {
	Commands []shell.Command
	Texts    []Text
	Problems []Problem
}

// An Inspector follows the scripts of one line.
type Inspector struct {
	shell.Analyzer
	limits  Limits
	drafts  map[string]draft // the files that the line writes
	built   bool             // a build tool has run, so a program that is missing now may be there by then
	counted map[Text]bool    // towards MaxScripts
	total   int              // towards MaxTotalBytes
	scanned int              // a script each time that it is run, and the lines made of it, towards shell.MaxWork

	report  Report
	visited map[visit]bool // for this report; it ends cycles
}

// NewInspector returns an Inspector for a new line.
func NewInspector(place shell.Place, limits Limits) *Inspector {
	return &Inspector{Analyzer: shell.Analyzer{Place: place}, limits: limits, drafts: map[string]draft{}, counted: map[Text]bool{}}
}

// Inspect must be given each of the line's commands in turn, since one may write the script that another runs.
func (in *Inspector) Inspect(c shell.Command) Report {
	in.report, in.visited = Report{}, map[visit]bool{}
	in.follow(c, "", 0)
	return in.report
}

// A visit is one way of running a script.
type visit struct {
	Text
	language  shell.Language
	dir, args string
}

func (in *Inspector) problem(kind Kind, format string, args ...any) {
	in.report.Problems = append(in.report.Problems, Problem{kind, shell.Show(fmt.Sprintf(format, args...))})
}

func (in *Inspector) dynamic(c shell.Command) {
	in.problem(DynamicChild, "cannot tell what %.80q would run; name the program or script literally", c.String())
}

// follow inspects what c runs. It was found in the script parent, or on the line.
func (in *Inspector) follow(c shell.Command, parent string, depth int) {
	defer in.noteWrites(c)
	if c.Script == nil {
		return
	}
	if in.scanned > shell.MaxWork {
		in.problem(Limit, "the scripts of this line are %v of %d bytes; run fewer in one call", shell.ErrLimit, shell.MaxWork)
		return
	}
	script := *c.Script
	if script.Path != "" {
		in.followFile(c, script, parent, depth)
		return
	}
	if !shell.Known(script.Text) {
		in.dynamic(c)
	}
	if script.Language != shell.Bash {
		in.inspect(c, script, parent, depth, true)
	}
}

// followFile looks for a script from the working folder and from its parent,
// and inspects each that exists.
func (in *Inspector) followFile(c shell.Command, script shell.Script, parent string, depth int) {
	names := []string{shell.Abs(c.Dir, script.Path)}
	_, written := in.drafts[names[0]]
	switch {
	case !written && in.installed(names[0], script.Language):
		return
	case !written && !shell.Known(names[0]), strings.HasPrefix(names[0], shell.Unknown):
		in.dynamic(c)
		return
	}
	if beside := shell.Abs(path.Dir(parent), script.Path); parent != "" && beside != names[0] {
		names = append(names, beside)
	}
	missing := 0
	for _, name := range names {
		f := in.read(name)
		in.scanned += len(f.text)
		switch {
		case errors.Is(f.err, fs.ErrNotExist):
			missing++
		case f.err != nil:
			in.problem(Unreadable, "cannot read the script %q: %v", name, f.err)
		default:
			script.Path = name
			in.inspectFile(c, script, f, depth)
		}
	}
	switch {
	case missing < len(names), in.built && (script.Language == "" || strings.HasSuffix(names[0], "/bin/activate")):
	case strings.ContainsAny(names[0], "*?"):
		in.dynamic(c)
	default:
		in.problem(Unreadable, "the script %q does not exist; check its path, or create it in an earlier call", names[0])
	}
}

// installed reports whether file belongs to the system, a package or a build
// tool. Such a file is known by its name alone: it is full of commands that it
// computes, or runs only for another task.
func (in *Inspector) installed(file string, language shell.Language) bool {
	dir, base := path.Dir(file), path.Base(file)
	holds := func(folder string) bool { return realpath.Within(folder, file) }
	outside := shell.Known(file) && !holds(in.Place.Root) && !slices.ContainsFunc(in.Place.Temp, holds)
	switch {
	case shell.Listed("gradlew mvnw configure", base):
		return true
	case language != "": // A file that sets up a shell, where a builder could not have written it.
		return shell.Listed(".bashrc .bash_profile .zshrc .profile nvm.sh conda.sh sdkman-init.sh activate", base) &&
			outside && (!in.Place.OwnHome || !holds(in.Place.Home))
	case shell.Listed(".pyenv .rbenv .nodenv .asdf mise", path.Base(path.Dir(dir))) && path.Base(dir) == "shims":
		return outside
	case !shell.Known(dir): // As in $JAVA_HOME/bin/java.
		return path.Base(dir) == "bin" && (shell.LanguageOf(base) != "" || shell.Listed("java javac go pip", base))
	}
	return shell.Listed("/bin /sbin /usr/bin /usr/sbin /usr/local/bin /usr/local/sbin /opt/homebrew/bin", dir) || strings.HasSuffix(dir, "/node_modules/.bin")
}

func (in *Inspector) inspectFile(c shell.Command, script shell.Script, f file, depth int) {
	if script.Text = f.text; script.Language == "" {
		script.Language = languageOf(f)
	}
	if f.binary && script.Language != "" {
		in.problem(Unreadable, "the script %q is not text", script.Path)
	}
	if f.binary || script.Language == "" {
		return
	}
	text := Text{script.Path, shell.Show(f.text)}
	visit := visit{text, script.Language, c.Dir, shell.Quote(script.Args)}
	if in.visited[visit] || !in.admit(text, depth) {
		return
	}
	in.visited[visit] = true
	in.report.Texts = append(in.report.Texts, text)
	if f.truncated {
		in.problem(Truncated, "the script %q is larger than max_file_bytes (%d); split it", script.Path, in.limits.MaxFileBytes)
	}
	if !shell.Known(f.text) {
		in.dynamic(c)
	}
	in.inspect(c, script, script.Path, depth, f.written)
}

// admit counts a script towards the limits, and reports whether it is within them.
func (in *Inspector) admit(text Text, depth int) bool {
	switch {
	case in.counted[text]:
	case len(in.counted) >= in.limits.MaxScripts:
		in.problem(Limit, "the script %q is past max_scripts (%d); run fewer in one call", text.Path, in.limits.MaxScripts)
	case in.total+len(text.Content) > in.limits.MaxTotalBytes:
		in.problem(Limit, "the script %q is past max_total_bytes (%d); run fewer in one call", text.Path, in.limits.MaxTotalBytes)
	default:
		in.counted[text] = true
		in.total += len(text.Content)
	}
	return in.counted[text] && in.withinDepth(text.Path, depth)
}

func (in *Inspector) withinDepth(name string, depth int) bool {
	if depth >= in.limits.MaxDepth {
		in.problem(Limit, "the script %q is past max_depth (%d); run it directly", name, in.limits.MaxDepth)
	}
	return depth < in.limits.MaxDepth
}

// inspect reports the commands of a script that c runs, and follows them. The
// script is inline if its text comes from the line.
func (in *Inspector) inspect(c shell.Command, script shell.Script, parent string, depth int, inline bool) {
	if script.Path == "" && !in.withinDepth(c.Name(), depth) {
		return
	}
	analyze := func(script shell.Script) bool {
		commands, err := in.Script(c, script)
		for _, child := range commands {
			in.report.Commands = append(in.report.Commands, child)
			in.follow(child, parent, depth+1)
		}
		if err != nil {
			kind := Unreadable
			if errors.Is(err, shell.ErrLimit) {
				kind = Limit
			}
			in.problem(kind, "in the script of %.80q: %v", c.String(), err)
		}
		return !errors.Is(err, shell.ErrLimit)
	}
	if script.Language == shell.Bash {
		analyze(script)
		return
	}
	lines, complete := scan(script, in.Place.Home, inline)
	in.scanned += len(strings.Join(lines, ""))
	for _, line := range lines {
		if !analyze(shell.Script{Language: shell.Bash, Text: line}) {
			return
		}
	}
	if !complete {
		in.problem(Limit, "the script of %.80q is %v of nesting or size; simplify it", c.String(), shell.ErrLimit)
	}
}

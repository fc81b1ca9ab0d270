package shell

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The limits of an analysis. Below them, time grows linearly with the line.
const (
	MaxBytes   = 256 << 10 // the length of a line
	MaxNesting = 64        // statements, expansions and wrappers inside each other
	MaxWork    = 8 << 20   // bytes of words and code, after loops and expansions have multiplied them
)

// ErrLimit is wrapped by the error for input past one of the limits.
var ErrLimit = errors.New("over the gate's limit")

func errLength() error {
	return fmt.Errorf("%w of %d bytes for a command; write long text with a file tool", ErrLimit, MaxBytes)
}

func errNesting() error {
	return fmt.Errorf("%w of %d levels of nesting; split the command into simpler ones", ErrLimit, MaxNesting)
}

// Analyze returns every command that line would run, in order. A command whose
// words or folder depend on a branch is listed once for each possibility.
func Analyze(line string, place Place) ([]Command, error) {
	switch {
	case len(line) > MaxBytes:
		return nil, errLength()
	case !Known(line):
		return nil, errors.New("the command holds a NUL byte; remove it")
	}
	analyzer := Analyzer{Place: place}
	w := analyzer.walker(filepath.ToSlash(place.Dir))
	w.code(line)
	w.remainingFunctions(false)
	return w.found, w.err
}

// An Analyzer analyses the scripts of one line, which share one MaxWork.
type Analyzer struct {
	Place Place
	work  int
}

// Script returns the commands of the shell script that parent runs. With an
// error, it returns those that come before the fault.
func (a *Analyzer) Script(parent Command, script Script) ([]Command, error) {
	w := a.walker(parent.Dir)
	w.inScript, w.remote = true, parent.Remote
	w.export(parent.Env)
	if script.Path != "" {
		w.set("0", script.Path)
		w.set("BASH_SOURCE", script.Path)
	}
	w.set("@", script.Args...)
	w.code(script.Text)
	w.remainingFunctions(!Listed("source .", parent.Name()))
	return w.found, w.err
}

// Suppose returns the commands that parent would run if it took args for a
// command. Its work is bounded by their length, so it may be tried on every command of a line.
func Suppose(parent Command, args []string, place Place) []Command {
	analyzer := Analyzer{Place: place, work: max(0, MaxWork-64*(len(Quote(args))+len(parent.Dir))-8*len(parent.Input.Text)-4096)}
	w := analyzer.walker(parent.Dir)
	w.remote, w.via, w.stdin = parent.Remote, parent.Via, stream{[]byte(parent.Input.Text), parent.Input.File}
	w.run(args)
	return w.found
}

// A walker follows one text as a shell would run it.
type walker struct {
	*Analyzer
	state
	frame
	inScript  bool
	functions []*function
	pipes     map[string]stream // process substitutions, by the path that stands for each
	folders   map[string]bool   // those that the text makes
	found     []Command
	listed    map[string]bool
	nesting   int
	err       error
}

// A frame is what a statement inherits from those around it.
type frame struct {
	text    string // the code that is being walked
	source  string // the simple command in it
	stdin   stream
	stdout  *stream
	via     []string
	passes  int       // how often loops and branches repeat this statement
	locals  *[]change // of the function around it
	looping bool
	remote  bool
	inAndOr bool // it stands in a list with && or ||, where set -e does not apply
	spawns  int  // the pipelines and background jobs around it
}

func (a *Analyzer) walker(dir string) *walker {
	w := &walker{
		Analyzer: a,
		state:    state{variables: map[string]variable{}},
		frame:    frame{stdin: unknownStream(), stdout: &stream{}, passes: 1},
		pipes:    map[string]stream{},
		folders:  map[string]bool{},
		listed:   map[string]bool{},
	}
	w.set(folder, dir)
	return w
}

// standIn carries Unknown through the parser, which drops NUL bytes. Unicode
// reserves it for such private use.
const standIn = "\uFDD0"

// code walks shell text in the current shell.
func (w *walker) code(text string) {
	defer w.restore(w.frame)
	const parserCost = 256
	if !w.spend(parserCost + len(text)) {
		return
	}
	w.text = strings.ReplaceAll(text, Unknown, standIn)
	for stmt, err := range syntax.NewParser().StmtsSeq(depthGuard{strings.NewReader(w.text)}) {
		if err == nil {
			w.stmts([]*syntax.Stmt{stmt})
		} else if errors.Is(err, ErrLimit) || Known(text) && !w.remote { // An unknown part may mend it, and another machine may have another shell.
			w.fail(parseError(err))
		}
	}
}

func parseError(err error) error {
	if errors.Is(err, ErrLimit) {
		return err
	}
	return fmt.Errorf("cannot parse the command: %w; correct its syntax", err)
}

// A depthGuard feeds the parser, which recurses without a limit of its own,
// and stops it once its stack is deeper than MaxNesting could explain.
type depthGuard struct{ text *strings.Reader }

func (g depthGuard) Read(p []byte) (int, error) {
	const framesPerLevel = 40
	if runtime.Callers(MaxNesting*framesPerLevel, make([]uintptr, 1)) > 0 {
		return 0, errNesting()
	}
	return g.text.Read(p)
}

func (w *walker) restore(f frame) { w.frame = f }

func (w *walker) fail(err error) { w.err = cmp.Or(w.err, err) }

// spend counts work, and reports whether the analysis may go on.
func (w *walker) spend(bytes int) bool {
	const overhead = 8
	if w.work += bytes + overhead; w.work > MaxWork && w.err == nil {
		w.err = fmt.Errorf("%w of %d bytes of expanded words; split the command into smaller ones", ErrLimit, MaxWork)
	}
	return w.err == nil
}

// enter counts a level of nesting, and reports whether the analysis may go on.
// Either way the caller calls leave.
func (w *walker) enter() bool {
	if w.nesting++; w.nesting > MaxNesting {
		w.fail(errNesting())
	}
	return w.spend(0)
}

func (w *walker) leave() { w.nesting-- }

// list records a command, unless a loop or a branch has already yielded the same one.
func (w *walker) list(c Command) {
	key := strings.Join([]string{c.Dir, Quote(c.Via), Quote(c.Env), Quote(c.Args), c.Input.Text, c.Input.File}, "\n")
	// Each argument may become a path from the folder, and is counted as one.
	// What a script holds depends on the writes before it, so their order counts.
	if w.spend(len(key)+len(c.Dir)*len(c.Args)) && (!w.listed[key] || c.Script != nil || len(c.Accesses) > 0 || c.Multiplies) {
		w.listed[key] = true
		w.found = append(w.found, c)
	}
}

// textOf returns the source of node.
func (w *walker) textOf(node syntax.Node) string {
	// Inside backquotes, offsets do not count every backslash.
	end := min(int(node.End().Offset()), len(w.text))
	return w.text[min(int(node.Pos().Offset()), end):end]
}

package rules

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"seconder/gate/shell"
	"seconder/internal/realpath"
)

// A usage lists all the options that a reviewer may give a program. An
// abbreviation of one is not on the list.
type usage struct {
	names  string
	flags  string // a long one may have =value
	spec   string // those with a value, for shell.Split
	script string // if the first operand is a pattern or script, the options that stand in for it
}

// A Program is a command that a reviewer may run, in the words that are safe to start.
// Whoever runs it must do the work of cd and xargs, and have each command that xargs makes reviewed.
type Program struct {
	Args  []string // none for cd
	Dir   string
	Xargs *Xargs // if it is not nil, Args are as written, and lack the items
}

// Xargs says how the input becomes arguments.
type Xargs struct {
	Separators string // of the items
	Replace    string // the text that each item replaces; "" if items are appended
	Most       int    // items in one command
}

// maxFolders is how many working folders a line may leave possible.
const maxFolders = 16

// Review decides on a reviewer's whole line. If it allows the line, it returns the steps, which must be run
// with no shell. Globs and cd depend on the files, so each command must pass ReviewCommand as it starts.
func (s Scope) Review(line string) (Decision, []shell.Step) {
	steps, err := shell.Steps(line)
	if err != nil {
		return Decision{Deny, "reviewer-line", err.Error()}, nil
	}
	if program, err := s.reviewSteps(steps, []string{s.Place.Dir}); err != nil && program == "git" {
		return Decision{Deny, "reviewer-git", err.Error()}, nil
	} else if err != nil {
		return Decision{Deny, "reviewer-filter", err.Error()}, nil
	}
	return Decision{Allow, "reviewer-git", "it only reads"}, steps
}

// reviewSteps checks each command in every folder that it may start in, and names the program that is at fault.
func (s Scope) reviewSteps(steps []shell.Step, dirs []string) (string, error) {
	var left []string // where a cd that failed or was skipped has left the line
	for i, step := range steps {
		if step.After != "&&" {
			dirs = slices.Compact(slices.Sorted(slices.Values(slices.Concat(dirs, left))))
		}
		if len(dirs) > maxFolders {
			return "cd", errors.New("the line has too many cd commands that may fail; join them with &&")
		}
		if program, err := s.reviewSteps(step.Group, dirs); err != nil {
			return program, err
		}
		steps[i].Pipeline = execAsXargs(step.Pipeline)
		var entered []string
		for _, command := range steps[i].Pipeline {
			for _, s.Place.Dir = range dirs {
				program, err := s.ReviewCommand(s.asWritten(command))
				if err == nil && !s.InRun {
					err = reviewForShell(program, command.Globs != nil)
				}
				if err != nil {
					return command.Args[0], err
				} else if program.Args == nil && len(steps[i].Pipeline) == 1 {
					entered = append(entered, program.Dir)
				}
			}
		}
		switch {
		case entered == nil:
		case s.Place.Files != nil: // A run checks again, in the true folder.
			dirs = entered
		case step.After == "||":
			left, dirs = append(left, dirs...), append(entered, dirs...)
		default:
			left, dirs = append(left, dirs...), entered
		}
	}
	return "", nil
}

// reviewForShell refuses what could write or set a variable outside a run. There the user's own
// shell starts the program, so printf is a builtin, and nothing checks the words that xargs or a glob adds.
func reviewForShell(p Program, hasGlob bool) error {
	if p.Args == nil {
		return nil
	}
	switch name := path.Base(p.Args[0]); {
	case name == "uniq" && hasGlob:
		return errors.New("uniq writes to its second file, which a glob may name; pipe cat into it")
	case p.Xargs != nil && shell.Listed("awk file find git rg sed sort tree uniq", name):
		return fmt.Errorf("an item of xargs could make %s write or start a program; name the files, or use cat, grep or wc", name)
	case name == "printf" && len(p.Args) > 1 && regexp.MustCompile(`^-|%[-\d.]*[^-\d.s%]`).MatchString(p.Args[1]):
		return errors.New("a shell's printf can set variables; use only %s, or echo")
	}
	return nil
}

// asWritten returns a command's words for a first check. A run checks its globs once it has expanded them.
func (s Scope) asWritten(command shell.Simple) []string {
	args := slices.Clone(command.Args)
	for _, i := range command.Globs {
		if s.Place.Files != nil && args[0] != "git" && strings.HasPrefix(args[i], "/") {
			args[i] = "."
		}
	}
	return args
}

// ReviewCommand checks one command, whose globs have been expanded.
func (s Scope) ReviewCommand(args []string) (Program, error) {
	name := strings.TrimPrefix(args[0], "/usr/bin/")
	if name == "git" {
		return s.reviewGit(args[1:])
	}
	args = slices.Concat([]string{name}, args[1:])
	program := Program{Args: args, Dir: s.Place.Dir}
	if _, _, err := s.reviewFile("."); err != nil || shell.Listed(printers, name) {
		return program, err
	}
	if name == "find" {
		return program, s.reviewFind(program.Args)
	}
	spellCounts(args)
	allowed, a, err := parse(readers, args)
	switch {
	case err != nil:
	case name == "cd" && a.Operand(0) == "-":
		err = errors.New("cd - is not for a reviewer; name the folder")
	case name == "cd":
		program.Args = nil
		_, program.Dir, err = s.reviewFile(cmp.Or(a.Operand(0), s.Place.Root))
	case name == "xargs":
		return s.reviewXargs(a)
	default:
		program.Args, err = s.reviewReader(name, allowed, a)
	}
	return program, err
}

// parse finds the usage for args, and checks their options against it.
func parse(table []usage, args []string) (usage, shell.Arguments, error) {
	i := slices.IndexFunc(table, func(a usage) bool { return shell.Listed(a.names, args[0]) })
	if i < 0 {
		var names []string
		for _, a := range table {
			names = append(names, strings.Fields(a.names)...)
		}
		return usage{}, shell.Arguments{}, fmt.Errorf("%.60q is not for a reviewer, who only reads; use one of %s", args[0], strings.Join(names, ", "))
	}
	allowed := table[i]
	a := shell.Split(args[1:], allowed.spec)
	for _, o := range a.Options {
		if !shell.Listed(allowed.flags, o.Name) && !shell.Listed(allowed.spec, o.Name) && !shell.Listed(allowed.spec, o.Name+"?") {
			return allowed, a, fmt.Errorf("the option %.60q of %s is not for a reviewer; leave it out, or spell it in full", o.Name, args[0])
		}
	}
	return allowed, a, nil
}

// reviewFile returns the word by which a program is to open a file, and the file's absolute path.
func (s Scope) reviewFile(word string) (safe, file string, err error) {
	named, unclean := shell.Abs(s.Place.Dir, word), word
	if !filepath.IsAbs(word) {
		unclean = s.Place.Dir + "/" + word
	}
	switch file = named; {
	case word == "-" || word == "/dev/null":
		return word, s.Place.Dir, nil
	case s.namesEnvFile(named):
		err = fmt.Errorf("%.60q may be an env file, which holds secrets; read the example file", word)
	case s.Place.Files != nil:
		file, err = s.Place.Files.Reach(named)
	case s.namesEnvFile(realpath.Of(named)):
		err = fmt.Errorf("%.60q leads to an env file, which holds secrets; read the example file", word)
	case !s.inCheckout(named) || !s.inCheckout(realpath.Of(unclean)):
		err = fmt.Errorf("%.60q is outside the repository; give a path inside it", word)
	}
	// The kernel takes ".." from where a link leads, so after a name it may not go where Abs does.
	if file != named || strings.Contains(word, "..") && path.Clean(word) != strings.TrimSuffix(word, "/") {
		word = file
	}
	return word, file, err
}

func (s Scope) reviewXargs(a shell.Arguments) (Program, error) {
	x := &Xargs{Separators: " \t\n", Most: 500}
	for _, o := range a.Options {
		switch o.Name {
		case "-I":
			x.Replace, x.Most, x.Separators = o.Value, 1, "\n"
		case "-n", "-L":
			x.Most, _ = strconv.Atoi(o.Value)
		}
	}
	if a.Has("-0") {
		x.Separators = "\x00"
	}
	args := a.Operands
	if args == nil {
		args = []string{"echo"}
	}
	inner, err := s.ReviewCommand(args)
	if err == nil && (inner.Args == nil || inner.Xargs != nil || x.Most < 1) {
		err = errors.New("xargs needs a reader, and a count above zero; write it as xargs grep -l WORD")
	}
	return Program{Args: args, Dir: s.Place.Dir, Xargs: x}, err
}

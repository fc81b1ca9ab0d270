package shell

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// call follows a simple command.
func (w *walker) call(call *syntax.CallExpr) {
	defer w.restore(w.frame)
	w.source = w.textOf(call)
	args := w.fields(call.Args)
	for _, a := range call.Assigns {
		if len(args) == 0 {
			w.assign(a)
			continue
		}
		defer w.put(a.Name.Value, w.variables[a.Name.Value])
		w.assign(a)
		w.markExported(a.Name.Value)
	}
	if len(args) == 0 {
		return
	}
	if alias := w.lookup("alias " + args[0]); alias != nil && !slices.Contains(w.via, args[0]) {
		w.startedBy(args[0], func() { w.maybe(func() { w.code(alias[0] + " " + Quote(args[1:])) }) })
	}
	f := w.function(args[0])
	if f == nil {
		w.run(args)
		return
	}
	// On the line itself a function may not borrow the name of a denied
	// program, since OpenCode's profile could not tell the two apart.
	if multiplies := f.active && w.spawns > f.spawns; multiplies || !w.inScript {
		c := w.newCommand(args)
		c.Wrapper, c.Multiplies = true, multiplies
		w.list(c)
	}
	w.startedBy(args[0], func() { w.callFunction(f, args[1:]) })
}

func (w *walker) newCommand(args []string) Command {
	return Command{Args: args, Env: w.environment(), Dir: w.dir(), Source: w.source, Via: w.via, Remote: w.remote}
}

// startedBy runs body as something that the named wrapper or function starts.
func (w *walker) startedBy(name string, body func()) {
	defer w.restore(w.frame)
	w.via = append(slices.Clip(w.via), name)
	body()
}

// run lists a program or builtin, and follows what it starts.
func (w *walker) run(args []string) {
	defer w.leave()
	if !w.enter() || len(args) == 0 {
		return
	}
	c := w.newCommand(args)
	if slices.ContainsFunc(args, func(arg string) bool { return Listed(Clients, path.Base(arg)) }) && w.spend(len(w.stdin.text)) {
		c.Input = Input{w.stdin.String(), w.stdin.file}
	}
	// The command comes before those it starts, but only they tell what it is.
	before := w.found
	w.found = nil
	w.startedBy(c.Name(), func() {
		w.helpers(c)
		if !w.builtin(&c) && !w.unwrap(&c) && !w.interpret(&c) {
			w.print(w.output(&c))
		}
	})
	started := w.found
	w.found = before
	if name := args[0]; !Known(c.Name()) || name != "[" && strings.ContainsAny(c.Name(), "*?[") {
		c.Script = &Script{Language: Bash, Text: Unknown}
	} else if c.Script == nil && strings.Contains(name, "/") && name[0] != '@' { // As in npx @scope/tool.
		c.Script = &Script{Path: name, Args: args[1:]}
	}
	if w.remote && c.Script != nil && (c.Script.Path != "" || !Known(c.Script.Text)) {
		c.Script = nil // Its scripts are out of reach, as those of a compiled program are.
	}
	w.list(c)
	w.found = append(w.found, started...)
}

// builtin follows the builtins that change the shell or run code in it.
func (w *walker) builtin(c *Command) bool {
	name, args := c.Args[0], c.Args[1:]
	switch name {
	case "cd", "pushd", "popd":
		w.changeFolder(name, Split(args, "+").Operand(0))
	case "export", "declare", "typeset", "local", "readonly":
		w.declared(c.Args)
	case "unset":
		for _, name := range Split(args, "+").Operands {
			w.put(name+"()", variable{})
			w.unset(name)
			w.setVariable(name, "")
		}
	case "set":
		w.setBuiltin(args)
	case "shift":
		n, err := strconv.Atoi(cmp.Or(strings.Join(args, ""), "1"))
		if old := w.lookup("@"); err == nil && n >= 0 && n <= len(old) && !slices.Contains(old[:n], Unknown) {
			w.set("@", old[n:]...)
		} else {
			w.set("@", Unknown)
		}
	case "read", "mapfile", "readarray", "getopts":
		w.read(name, Split(args, "+ -a -d -i -n -N -p -u -O -C -c"))
	case "printf":
		a := Split(args, "+ -v")
		for _, name := range a.Values("-v") {
			w.setVariable(name, w.printf(a.Operands))
		}
		return a.Has("-v")
	case "alias":
		for _, arg := range args {
			if name, value, ok := strings.Cut(arg, "="); ok {
				w.set("alias "+name, value)
			}
		}
	case "eval":
		w.evaluate(c, strings.Join(Split(args, "+").Operands, " "))
	case "trap":
		if a := Split(args, "+"); len(a.Operands) > 1 {
			w.isolated(func() { w.code(a.Operands[0]) })
		}
	case "source", ".":
		if a := Split(args, "+"); len(a.Operands) > 0 {
			w.runStream(c, Bash, w.open(a.Operands[0]), a.Operands[1:])
		}
	default:
		return false
	}
	return true
}

// setBuiltin follows set, as far as -e and the arguments go.
func (w *walker) setBuiltin(args []string) {
	a := Split(args, "+ -o")
	if a.Has("-e") || slices.Contains(a.Values("-o"), "errexit") {
		w.set(exitsOnError, "on")
	}
	if strings.HasPrefix(a.Operand(0), "+") {
		if strings.Contains(strings.Join(a.Operands, ""), "e") {
			w.set(exitsOnError, "off")
		}
	} else if slices.Contains(args, "--") || len(a.Operands) > 0 {
		w.set("@", a.Operands...)
	}
}

// read gives a single variable each line of stdin as a possible value.
func (w *walker) read(builtin string, a Arguments) {
	names := slices.Concat(a.Operands, a.Values("-a"))
	for _, name := range names {
		w.setVariable(name, Unknown)
	}
	if builtin != "read" || len(names) != 1 || a.Has("-a -u") || !w.spend(len(w.stdin.text)) {
		return
	}
	lines := strings.Split(strings.TrimSpace(w.stdin.String()), "\n")
	w.branch(len(lines), func(i int) { w.setVariable(names[0], lines[i]) })
}

// evaluate follows text that c runs as shell code.
func (w *walker) evaluate(c *Command, text string) {
	c.Wrapper = true
	// What find and xargs fill in is a file's name, not code.
	if !Known(text) && !slices.ContainsFunc(w.via, OneOf(FanOuts)) {
		c.Script = &Script{Language: Bash, Text: Unknown}
	}
	w.code(text)
}

// childShell follows text that c runs in a new shell, with args from $0 on.
func (w *walker) childShell(c *Command, text string, args []string) {
	w.isolated(func() {
		w.shell++
		if len(args) > 0 {
			w.set("0", args[0])
			args = args[1:]
		}
		w.set("@", args...)
		w.evaluate(c, text)
		w.shell--
	})
}

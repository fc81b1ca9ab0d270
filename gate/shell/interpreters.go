package shell

import (
	"slices"
	"strings"
)

// An interpreter runs the code that an option, its first operand or stdin gives it.
type interpreter struct {
	names    string
	language Language
	sub      string // subcommands that may stand before the file
	spec     string // its other options, for Split
	code     string // options whose value is code
	inert    string // options with which it runs no code of the line's
}

var interpreters = []interpreter{
	{names: "sh bash dash zsh ksh mksh ash fish csh tcsh", language: Bash, spec: "-o -O --rcfile --init-file", inert: "-n"},
	{names: "python pypy py ipython", language: Python, spec: "-W -X -m", code: "-c", inert: "-V -h"},
	{names: "node nodejs tsx ts-node", language: Node, code: "-e --eval -p --print -pe", inert: "-v -c --check --test --run",
		spec: "-r --require --import --loader --experimental-loader --input-type --env-file -C --conditions -P --project --tsconfig"},
	{names: "bun deno", language: Node, sub: "run", code: "-e --eval -p --print", inert: "-v -V"},
	{names: "ruby jruby", language: Ruby, spec: "-r -I -C -E -i? -F? -x? -W?", code: "-e", inert: "-c -S"},
	{names: "perl", language: Perl, spec: "-I -M? -m? -i? -F? -x? -C? -d? -V?", code: "-e -E", inert: "-v -V -c"},
	{names: "php", language: PHP, spec: "-d -c -S -t", code: "-r", inert: "-v -l -m -i -S"},
	{names: "lua luajit", language: Lua, spec: "-l", code: "-e", inert: "-v"},
	{names: "awk gawk mawk nawk", language: Awk, spec: "-F -v -f -i", inert: "-f"},
}

// LanguageOf returns the language that the named program runs, or "".
func LanguageOf(program string) Language {
	return interpreterFor(Command{Args: []string{program}}).language
}

func interpreterFor(c Command) interpreter {
	name := c.Name()
	// A line may find its Python first, and then say "$PYTHON" -m pip.
	if !Known(name) && len(c.Args) > 2 && c.Args[1] == "-m" {
		name = "python"
	}
	if i := slices.IndexFunc(interpreters, func(in interpreter) bool { return Listed(in.names, name) }); i >= 0 {
		return interpreters[i]
	}
	return interpreter{}
}

// interpret follows the code that c runs, and reports whether c is an interpreter.
func (w *walker) interpret(c *Command) bool {
	in := interpreterFor(*c)
	if in.language == "" {
		return false
	}
	args := c.Args[1:]
	if in.language == Bash { // A shell's options may start with a plus, which undoes them.
		args = slices.Clone(args)
		for i := 0; i < len(args) && strings.IndexAny(args[i], "+-") == 0; i++ {
			if args[i][0] == '+' {
				args[i], in.inert = "-"+args[i][1:], ""
			}
		}
	}
	if i := slices.IndexFunc(args, isModuleOption); i >= 0 && in.language == Python {
		if a := Split(args[:min(len(args), i+2)], "+ -c "+in.spec); a.Has("-m") && !a.Has("-c") {
			module := strings.TrimSuffix(a.Values("-m")[0], ".__main__") // It is followed as the program of that name.
			w.isolated(func() { w.start(c, slices.Concat([]string{module}, a.Operands, args[min(len(args), i+2):])) })
			return true
		}
	}
	a := Split(args, "+ "+in.spec+" "+in.code)
	if c.Name() == "deno" && a.Operand(0) == "eval" {
		a = Split(append([]string{"-e"}, a.Operands[1:]...), "-e")
	} else if Listed(in.sub, a.Operand(0)) {
		a = Split(a.Operands[1:], "+")
	}
	first, rest := a.Operand(0), a.Operands[min(1, len(a.Operands)):]
	switch {
	case a.Has(in.code):
		c.Script = &Script{Language: in.language, Text: strings.Join(a.Values(in.code), "\n"), Args: a.Operands}
	case a.Has(in.inert + " --version --help"), in.language == Ruby && a.Has("-v") && first == "":
	case in.language == Awk:
		c.Script = &Script{Language: Awk, Text: first, Args: rest}
	case in.language == Bash && a.Has("-c"):
		w.childShell(c, first, rest)
		return true
	case in.sub != "" && !strings.Contains(first, "."): // A subcommand, or a script of package.json.
	case first == "" || in.language == Bash && a.Has("-s"):
		w.isolated(func() { w.runStream(c, in.language, w.stdin, a.Operands) })
	default:
		w.isolated(func() { w.runStream(c, in.language, w.open(first), rest) })
	}
	w.print(unknownStream())
	return true
}

func isModuleOption(arg string) bool {
	return strings.HasPrefix(arg, "-") && strings.HasPrefix(strings.TrimLeft(arg[1:], "BEIOPSbdisuq"), "m")
}

// runStream follows the code that c reads from in.
func (w *walker) runStream(c *Command, language Language, in stream, args []string) {
	switch {
	case in.file != "":
		c.Script = &Script{Language: language, Path: in.file, Args: args}
	case language == Bash:
		defer w.restore(w.frame)
		w.stdin = unknownStream()
		w.set("@", args...)
		w.evaluate(c, in.String())
	case w.spend(len(in.text)):
		c.Script = &Script{Language: language, Text: in.String(), Args: args}
	}
}

package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"seconder/gate/shell"
)

// A call is a command taken apart, with the files and hosts that it uses.
type call struct {
	Scope
	command   shell.Command
	name      string
	words     []string // after the name, and for git after its own options
	dir       string
	args      shell.Arguments
	listed    bool // the table of programs has its name
	takesText bool // its arguments are text or files, and never a command

	read, written, removed []string // absolute paths; what is removed is also written
	hosts                  []string
}

func newCall(s Scope, command shell.Command) *call {
	c := &call{Scope: s, command: command, name: command.Name(), dir: command.Dir}
	for _, access := range command.Accesses {
		switch access.Mode {
		case shell.Read:
			c.reads(access.Target)
		case shell.Write, shell.Append:
			c.writes(access.Target)
		case shell.Connect:
			c.connects(access.Target)
		}
	}
	if c.name == "" {
		return c
	}
	if command.Script != nil && strings.Contains(command.Script.Path, "://") { // As deno allows.
		c.connects(command.Script.Path)
	}
	c.words = command.Args[1:]
	c.normalize()
	for i := range programs {
		p := &programs[i]
		if !p.form.names(c.name) {
			continue
		}
		c.listed = true
		c.args = shell.Split(c.words, p.spec+" "+p.reads+" "+p.writes+" "+p.hosts)
		if used, v := p.form.match(c); v == yes {
			c.takesText = p.operands != passedOn
			if !c.asksForHelp() {
				c.apply(p, c.args.Operands[used:])
			}
			return c
		}
	}
	c.takesText = c.is(textPrograms)
	c.guess()
	return c
}

// is reports whether the program has one of the space-separated names.
func (c *call) is(names string) bool { return shell.Listed(names, c.name) }

// everydayNames are those of denied programs that a project may well give to one of its own.
const everydayNames = "service host mail batch cron init port pkg mount route install link at lab tea arc cap kind forever pass http vault shutdown halt"

// normalize rewrites the words of the programs that do not follow the usual grammar.
func (c *call) normalize() {
	switch {
	case c.is(everydayNames) && strings.Contains(c.command.Args[0], "/") && c.writable(shell.Abs(c.dir, c.command.Args[0])):
		c.name = "./" + c.name
	case c.name == "git":
		global := shell.SplitGit(c.command)
		c.words = global.Operands
		for _, dir := range slices.Concat(global.Values("-C"), global.Values("--work-tree")) {
			c.dir = shell.Abs(c.dir, dir)
		}
	case len(c.words) == 0:
	case c.command.Script != nil && shell.Listed("setup.py get-pip.py manage.py artisan console", path.Base(c.command.Script.Path)):
		c.name, c.words = path.Base(c.command.Script.Path), c.command.Script.Args
	case c.name == "java" && c.words[0] == "-jar" && len(c.words) > 1:
		c.name, c.words = path.Base(c.words[1]), c.words[2:]
	case c.is("docker podman nerdctl") && shell.Split(c.words, dockerSpec).Operand(0) == "compose":
		c.name, c.words = "docker-compose", c.words[slices.Index(c.words, "compose")+1:]
	case c.is(tars) && !strings.HasPrefix(c.words[0], "-"): // tar czf FILE
		letters := strings.ReplaceAll(c.words[0], "f", "")
		if letters != c.words[0] {
			letters += "f"
		}
		c.words = append([]string{"-" + letters}, c.words[1:]...)
	case c.is(seds): // On macOS, the suffix of -i is a word of its own.
		if i := slices.Index(c.words, "-i") + 1; i > 0 && i < len(c.words) && (c.words[i] == "" || c.words[i] == ".bak") {
			c.words = slices.Concat(c.words[:i], c.words[i+1:])
		}
	case c.is("terraform tofu terragrunt"): // Their long options have one dash or two.
		c.words = slices.Clone(c.words)
		for i, word := range c.words {
			if len(word) > 2 && word[0] == '-' {
				c.words[i] = "--" + strings.TrimLeft(word, "-")
			}
		}
	case c.name == "cargo" && strings.HasPrefix(c.words[0], "+"): // A toolchain.
		c.words = c.words[1:]
	}
}

// expandHome resolves the ~ of a path in one of the tables.
func (s Scope) expandHome(file string) string {
	if rest, ok := strings.CutPrefix(file, "~"); ok {
		return cmp.Or(s.Place.Home, shell.Unknown) + rest
	}
	return file
}

func (c *call) absolute(list []string, files []string) []string {
	for _, file := range files {
		if file != "" && file != "-" {
			list = append(list, shell.Abs(c.dir, file))
		}
	}
	return list
}

func (c *call) reads(files ...string) { c.read = c.absolute(c.read, files) }

// writes takes a word of several lines for as many paths: it is the output of
// a command with branches, or of a search.
func (c *call) writes(files ...string) {
	for _, file := range files {
		c.written = c.absolute(c.written, strings.Split(file, "\n"))
	}
}

func (c *call) removes(files ...string) {
	c.writes(files...)
	c.removed = c.absolute(c.removed, files)
}

func (c *call) connects(targets ...string) {
	for _, target := range targets {
		if file, ok := strings.CutPrefix(target, "file://"); ok {
			c.reads(file)
		} else {
			c.hosts = append(c.hosts, target)
		}
	}
}

// values returns the values of options, and of operands and variables such as of=FILE.
func (c *call) values(names string) []string {
	values := c.args.Values(names)
	if strings.Contains(names, "=") {
		for _, pair := range slices.Concat(c.args.Operands, c.command.Env) {
			if key, value, ok := strings.Cut(pair, "="); ok && shell.Listed(names, key+"=") {
				values = append(values, value)
			}
		}
	}
	return values
}

// apply notes what the table says that the program does with its arguments.
func (c *call) apply(p *program, operands []string) {
	before := len(c.written)
	c.reads(c.values(p.reads)...)
	c.writes(c.values(p.writes)...)
	c.connects(c.values(p.hosts)...)
	if p.lead != "" && !c.args.Has(p.lead) && len(operands) > 0 {
		operands = operands[1:]
	}
	last := max(0, len(operands)-1)
	if len(c.written) > before || len(operands) < 2 { // An option names the target, or there is none.
		last = len(operands)
	}
	switch first := min(1, len(operands)); p.operands {
	case named:
	case read:
		c.reads(operands...)
	case written:
		c.writes(operands...)
	case edited:
		c.reads(operands...)
		c.writes(operands...)
	case removed:
		c.removes(operands...)
	case firstWritten:
		c.writes(operands[:first]...)
		c.reads(operands[first:]...)
	case moved:
		c.removes(operands[:last]...)
		fallthrough
	case copied:
		c.reads(operands[:last]...)
		c.writes(operands[last:]...)
	case synced:
		c.sync(operands)
	case passedOn:
		c.guessOptions()
	case archived:
		for _, dir := range c.args.Values("-C --directory") {
			c.dir = shell.Abs(c.dir, dir)
		}
		c.reads(operands...)
		if c.args.Has("--remove-files") {
			c.removes(operands...)
		}
	case found:
		c.find()
	case hosts:
		c.connects(operands...)
	case firstHost:
		c.connects(operands[:first]...)
	case addresses:
		c.connects(slices.DeleteFunc(slices.Clone(operands), func(operand string) bool { return !isAddress(operand) })...)
	}
	if c.is(seds) {
		c.sedFiles()
	}
	if len(c.written) == before {
		c.writes(c.expandHome(p.orWrites))
	}
	if p.orHost != "" && len(c.hosts) == 0 && !strings.HasPrefix(c.args.Operand(0), "file://") {
		c.connects(p.orHost)
	}
}

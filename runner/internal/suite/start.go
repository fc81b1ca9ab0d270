package suite

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"seconder/gate/shell"
)

// root is where commands are told that the tree lies.
const root = "/tree"

// locate returns the path in the tree that a word names. A folder that only running would reveal is mostly the top.
func locate(dir, word string) string {
	top := strings.NewReplacer(root+"/", "", shell.Unknown+"/", "")
	return path.Clean(top.Replace(shell.Abs(dir, word) + "/"))
}

func analyzer(dir string) *shell.Analyzer {
	return &shell.Analyzer{Place: shell.Place{
		Dir: path.Join(root, dir), Root: root, Open: func(string) (*os.File, error) { return nil, errors.ErrUnsupported },
	}}
}

// followLine restores what a line of shell code leads to, and reports whether that runs tests.
func (g *graft) followLine(line, dir string) bool {
	return g.followShell(shell.Command{Args: []string{"sh"}, Dir: path.Join(root, dir)}, shell.Script{Text: line}, false)
}

func (g *graft) followShell(parent shell.Command, script shell.Script, isTest bool) (runsTests bool) {
	commands, _ := analyzer(".").Script(parent, script) // Those before a fault are all that a shell would run.
	var sourced []string
	for _, c := range commands {
		line := c.Name() + " " + strings.Join(c.Args[min(1, len(c.Args)):], " ")
		g.coverage = g.coverage || re(`^(nyc|c8|coverage) |--cov|-cover|\b(llvm-cov|tarpaulin)\b`).MatchString(line)
		g.seen = append(g.seen, line)
		isRunner := re(runners).MatchString(line)
		switch {
		case c.Wrapper:
		case shell.Listed("make gmake", c.Name()):
			isRunner = g.followMake(c) || isRunner
		case shell.Listed("npm pnpm yarn bun turbo lerna nx run-s run-p npm-run-all", c.Name()) || strings.HasPrefix(line, "node --run"):
			isRunner = g.followPackage(c) || isRunner
		case shell.Listed("diff cmp", c.Name()):
			g.followComparison(c, script.Text)
		default:
			run := programOf(c)
			for _, file := range g.named(c.Dir, run.Path) {
				isRunner = g.followScript(c, run, file, script.Text, isTest) || isRunner
			}
			if shell.Listed("source .", c.Name()) {
				sourced = append(sourced, locate(c.Dir, run.Path))
			}
		}
		if isRunner {
			runsTests = true
			g.followArguments(c, script.Text)
		}
		// What is sourced ahead of a runner sets it up, or may end the shell before it starts.
		if re(runners).MatchString(line) && !isTest && !shell.Listed("echo printf [ [[ test", c.Name()) {
			for _, file := range sourced {
				if g.restoreScript(file); g.onto.has(file) && !g.from.has(file) {
					g.edits[file], g.starters[file] = nil, true
				}
			}
		}
	}
	return runsTests
}

// programOf returns the code that a command may run. Its path is a file's, a module's or a package's.
func programOf(c shell.Command) shell.Script {
	switch {
	case c.Script != nil:
		return *c.Script
	case len(c.Args) > 2 && c.Name() == "go" && c.Args[1] == "run":
		return shell.Script{Path: c.Args[2], Args: c.Args[3:]}
	case len(c.Via) > 0 && shell.Listed("python uv", shell.Command{Args: c.Via[len(c.Via)-1:]}.Name()) && len(c.Args) > 0:
		return shell.Script{Path: c.Args[0], Args: c.Args[1:]}
	}
	return shell.Script{}
}

// named returns the files of from that a word stands for: as a path, a glob, or a module or package of Python, Node or Go.
func (g *graft) named(dir, word string) (files []string) {
	if word == "" {
		return nil
	}
	file, module := locate(dir, word), locate(dir, strings.ReplaceAll(word, ".", "/"))
	for _, name := range []string{file, file + ".js", path.Join(file, "main.go"), module + ".py", module + "/__main__.py"} {
		if g.from.has(name) {
			return []string{name}
		}
	}
	if strings.Contains(file, "*") {
		files = slices.DeleteFunc(slices.Sorted(maps.Keys(g.from.Files)), func(name string) bool {
			matches, _ := path.Match(file, name)
			return !matches
		})
	}
	return files
}

// followArguments restores the files that tell a runner what to do.
func (g *graft) followArguments(c shell.Command, caller string) {
	const configs = "-c --config --config-file -r --require --import --file -s --settings --rcfile -p"
	words := shell.Split(c.Args[1:], configs).Values(configs)
	for _, word := range c.Args[1:] {
		word, _, _ = strings.Cut(word, "::")
		file := locate(c.Dir, word)
		g.started = g.started || g.from.has(file) || strings.Contains(word, "doctest")
		if list, isList := strings.CutPrefix(word, "@"); isList {
			words = append(words, list)
		} else if re(checkWords).MatchString(word) || g.altersAssertion(file) { // Its name may follow no convention.
			g.restoreScript(file)
		}
	}
	// What only running would reveal may come from a file, such as a list of the tests to skip.
	if !shell.Known(strings.Join(slices.Concat(c.Args, c.Env), "")) {
		for _, match := range re(`(?:\bcat +|< *)["']?([\w./-]+)["']? *(?:[);\x60]|$)`).FindAllStringSubmatch(caller, -1) {
			if !isCode(match[1]) {
				words = append(words, match[1])
			}
		}
	}
	for _, word := range words {
		for _, file := range []string{word, word + ".js", strings.ReplaceAll(word, ".", "/") + ".py"} {
			g.restoreScript(locate(c.Dir, file))
		}
	}
}

// followComparison restores a file that a program's output is compared with. Compared with another file or a fixed text, it may be the product.
func (g *graft) followComparison(c shell.Command, caller string) {
	files := slices.DeleteFunc(slices.Clone(c.Args[1:]), func(word string) bool { return !g.from.has(locate(c.Dir, word)) })
	fixed := re(`<\((echo|printf)|\b(echo|printf|cat) [^|;&\n]*(>[^&]|\|\s*` + quote(c.Source) + `)`).MatchString(caller)
	if len(files) == 1 && !fixed && !slices.ContainsFunc(c.Args[1:], func(word string) bool { return path.IsAbs(word) && path.Dir(word) != "/dev/fd" }) {
		g.restoreScript(locate(c.Dir, files[0]))
		g.started = true
	}
}

// followScript restores a script unless it is the product: one whose name and commands say nothing
// of tests, and which a test calls, or which is given arguments or has its output looked at.
// One in another language than the shell's counts as the product unless it starts a runner, or an assertion of it differs.
func (g *graft) followScript(c shell.Command, script shell.Script, file, caller string, byTest bool) bool {
	runsTests, followed := g.followed[file]
	if followed {
		return runsTests
	}
	g.followed[file] = false
	script.Text = g.from.text(file)
	isShell := script.Language == shell.Bash || c.Script != nil && script.Language == "" && re(`\A(#!.*sh\b|[^#]|#[^!])`).MatchString(script.Text)
	isCheck := IsTest(file) || re(checkWords).MatchString(strings.TrimPrefix(file, path.Dir(path.Dir(file))+"/"))
	if isShell {
		runsTests = g.followShell(c, script, IsTest(file))
	}
	examined := len(script.Args) > 0 || shell.Listed("source .", c.Name()) ||
		re(quote(path.Base(file))+"\"?\\s*(2>&1\\s*)?(\\|[^|]|[<>)`])").MatchString(caller)
	if !isShell && !byTest && !examined {
		runsTests = re(startsRunner).MatchString(script.Text) || g.altersAssertion(file)
	}
	if isCheck || runsTests || isShell && !byTest && !examined {
		g.restoreScript(file)
		g.followed[file], g.started = isCheck || runsTests, true
	}
	return g.followed[file]
}

// altersAssertion reports whether a file of from has an assertion that it lacks in onto.
func (g *graft) altersAssertion(file string) bool {
	return slices.ContainsFunc(re(assertion).FindAllString(g.from.text(file), -1), func(line string) bool {
		return !strings.Contains(g.onto.text(file)+"\n", strings.TrimSpace(line)+"\n")
	})
}

// restoreScript takes a file from the other tree, but for the sources that it is to compile.
func (g *graft) restoreScript(file string) {
	if !g.from.has(file) || g.from.Files[file] == g.onto.Files[file] {
		return
	}
	g.edits[file], g.starters[file] = nil, !IsTest(file)
	if old := g.from.text(file); g.onto.has(file) {
		if text := g.withSources(old, g.onto.text(file)); text != old {
			g.write(file, text)
		}
	}
}

// followPackage follows the scripts of a package.json that a package manager's words could name.
func (g *graft) followPackage(c shell.Command) (runsTests bool) {
	const folders = "--prefix -C --dir --cwd"
	a := shell.Split(c.Args[1:], folders)
	if c.Name() == "npm" && slices.Equal(a.Operands, []string{"ci"}) { // It installs, even if a script has that name.
		return false
	}
	dir := locate(c.Dir, cmp.Or(append(a.Values(folders), ".")...))
	for dir != "." && dir != "/" && !g.from.has(dir+"/package.json") {
		dir = path.Dir(dir)
	}
	files := []string{path.Join(dir, "package.json")}
	if re(`^(turbo|lerna|nx) | (-r|-ws?|-F|--recursive|--filter\S*|(--)?workspaces?(=\S*)?) `).MatchString(strings.Join(c.Args, " ") + " ") {
		files = slices.DeleteFunc(slices.Sorted(maps.Keys(g.from.Files)), func(file string) bool { return path.Base(file) != "package.json" })
	}
	for _, file := range files {
		scripts := gjson.Get(g.from.text(file), "scripts").Map()
		for _, name := range slices.Sorted(maps.Keys(scripts)) {
			named := slices.ContainsFunc(append(a.Operands, a.Values("--run")...), func(word string) bool {
				matches, _ := path.Match(word, name)
				return matches || name == "test" && shell.Listed("t tst it cit", word)
			})
			if named && !strings.Contains(scripts[name].Str, "no test specified") { // That is what npm init writes.
				runsTests = g.followPackageScript(file, name, scripts) || runsTests
			}
		}
	}
	return runsTests
}

func (g *graft) followPackageScript(file, name string, scripts map[string]gjson.Result) bool {
	key := file + "\x00" + name
	if _, followed := g.followed[key]; !followed {
		g.followed[key], g.started = false, true
		for _, name := range []string{"pre" + name, name, "post" + name} {
			g.restoreKeys(file, "scripts."+gjson.Escape(name))
			g.followed[key] = g.followLine(scripts[name].Str, path.Dir(file)) || g.followed[key]
		}
	}
	return g.followed[key]
}

// restoreKeys gives keys of a JSON file the values that they have in from.
func (g *graft) restoreKeys(file string, keys ...string) {
	if g.from.Files[file] == g.onto.Files[file] {
		return
	}
	old, text := g.from.text(file), g.text(file)
	g.starters[file] = true
	// Of two equal keys, gjson reads the first and npm the last.
	if !gjson.Valid(text) || hasTwice(gjson.Parse(text)) || hasTwice(gjson.Get(text, "scripts")) {
		g.edits[file] = nil
		return
	}
	for _, key := range keys {
		if value := gjson.Get(old, key); !value.Exists() {
			text, _ = sjson.Delete(text, key) // The text is valid.
		} else if value.Get("@ugly").Raw != gjson.Get(text, key).Get("@ugly").Raw {
			text, _ = sjson.SetRaw(text, key, value.Raw)
		}
	}
	g.write(file, text)
}

func hasTwice(object gjson.Result) bool {
	return object.IsObject() && len(object.Get("@keys").Array()) > len(object.Map())
}

package shell

import (
	"slices"
	"strings"
)

// SplitGit takes git's own options apart. The operands are the subcommand and
// its arguments.
func SplitGit(c Command) Arguments {
	return Split(c.Args[1:], "+ -C -c --git-dir --work-tree --namespace --config-env --super-prefix --attr-source")
}

const (
	// helperVariables hold shell code that git and other programs start.
	helperVariables = `GIT_EXTERNAL_DIFF GIT_PAGER GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_SSH GIT_SSH_COMMAND GIT_ASKPASS
		GIT_PROXY_COMMAND SSH_ASKPASS SUDO_ASKPASS PAGER MANPAGER EDITOR VISUAL BROWSER LESSOPEN PROMPT_COMMAND`
	// helperSettings are the last parts of git's keys that do the same.
	helperSettings = "pager editor external fsmonitor sshcommand askpass helper textconv command cmd clean smudge process driver program"
)

// helpers follows the code that variables hand to c.
func (w *walker) helpers(c Command) {
	for _, pair := range c.Env {
		name, value, _ := strings.Cut(pair, "=")
		if name == "BASH_ENV" {
			value = "source " + Quote([]string{value})
		} else if !Listed(helperVariables, name) {
			continue
		}
		w.isolated(func() {
			for name := range strings.FieldsSeq(helperVariables + " BASH_ENV") {
				w.unset(name)
			}
			w.helper(strings.TrimLeft(value, "|"))
		})
	}
}

// helper follows code that a program may start on the side.
func (w *walker) helper(code string) {
	w.capture(func() { w.childShell(&Command{}, code, nil) })
}

// git follows the aliases and helpers that the line itself configures, and the
// subcommands that run a command.
func (w *walker) git(c *Command) {
	global := SplitGit(*c)
	if len(global.Operands) == 0 {
		return
	}
	sub, args := global.Operands[0], global.Operands[1:]
	for _, setting := range slices.Backward(w.gitSettings(*c, global)) {
		key, value, _ := strings.Cut(setting, "=")
		key = strings.ToLower(key)
		code, isCode := strings.CutPrefix(value, "!")
		alias, aliased := strings.CutPrefix(key, "alias.")
		switch aliased = aliased && strings.EqualFold(alias, sub) && !c.Wrapper; { // The last definition counts.
		case aliased && isCode:
			w.childShell(c, code+" "+Quote(args), nil)
		case aliased:
			w.childShell(c, Quote(c.Args[:len(c.Args)-len(global.Operands)])+" "+value+" "+Quote(args), nil)
		case Listed(helperSettings, key[strings.LastIndexByte(key, '.')+1:]) || strings.HasPrefix(key, "pager."):
			w.helper(code)
		}
	}
	if i := slices.IndexFunc(args, OneOf("foreach run")); i >= 0 && Listed("submodule bisect", sub) {
		w.helper(strings.Join(Split(args[i+1:], "+").Operands, " "))
	}
	if Listed("rebase difftool grep", sub) {
		for _, code := range Split(args, "-x --exec --extcmd -O? -e").Values("-x --exec --extcmd -O --open-files-in-pager") {
			w.helper(code)
		}
	}
}

// gitSettings returns the key=value pairs given by options and by variables.
func (w *walker) gitSettings(c Command, global Arguments) []string {
	var settings []string
	add := func(key, variable string) {
		if w.spend(len(c.Env)) {
			settings = append(settings, key+"="+c.Env.Get(variable))
		}
	}
	for _, setting := range global.Values("--config-env") {
		key, name, _ := strings.Cut(setting, "=")
		add(key, name)
	}
	for _, pair := range c.Env {
		if rest, ok := strings.CutPrefix(pair, "GIT_CONFIG_KEY_"); ok {
			n, key, _ := strings.Cut(rest, "=")
			add(key, "GIT_CONFIG_VALUE_"+n)
		}
	}
	for i, quoted := range strings.Split(strings.ReplaceAll(c.Env.Get("GIT_CONFIG_PARAMETERS"), "'='", "="), "'") {
		if i%2 == 1 {
			settings = append(settings, quoted)
		}
	}
	return append(settings, global.Values("-c")...)
}

package rules

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"seconder/gate/shell"
)

// ownRules keep an agent from overruling seconder itself.
var ownRules = []rule{{
	id: "overrule", roles: general, asks: true,
	reason:  "this overrules a finding or deletes a run with its patch, which is for the user to decide; fix the finding, or answer it with seconder reply",
	forms:   []form{"seconder: dismiss drop"},
	match:   []string{"seconder dismiss last F1 --why 'not a fault'", "seconder --artifacts /tmp/a drop last", "~/go/bin/seconder drop a b"},
	noMatch: []string{"seconder show last", "seconder reply last drop", "seconder dismiss --help"},
}, {
	id: "own-config", roles: both, asks: true,
	reason: "this changes the gate's own policy or hook, and could turn it off; tell the user what you would change",
	test:   changesGate,
	match: []string{"rm .seconder.toml", "sed -i /seconder/d .claude/settings.json", "mv .codex /tmp", "rm -r .pi/ext*",
		"cp a/settings.local.json .claude/", "seconder uninstall claude"},
	noMatch: []string{"cat .claude/settings.json", "mkdir -p .claude", "touch .claude/commands/a.md", "cp a .claude/", "echo {} > .vscode/settings.json",
		"seconder install pi --gate --dry-run"},
}}

// gateFiles can turn the gate off. Each row has a folder's usual places, the variable that moves it, and its files.
var gateFiles = []struct{ folders, variable, files string }{
	{".", "", ".seconder.toml opencode.json opencode.jsonc"},
	{"~/.config", "XDG_CONFIG_HOME", `seconder/config.toml
		opencode/plugins/seconder.js opencode/opencode.json opencode/opencode.jsonc opencode/auto-mode-gate.json`},
	{"~/.claude .claude", "CLAUDE_CONFIG_DIR", "settings.json settings.local.json"},
	{"~/.codex .codex", "CODEX_HOME", "hooks.json config.toml"},
	{".opencode", "OPENCODE_CONFIG_DIR", "plugins/seconder.js opencode.json opencode.jsonc auto-mode-gate.json"},
	{"~/.pi/agent .pi", "PI_CODING_AGENT_DIR", "extensions/seconder.js settings.json auto-mode-gate.json"},
	{"~/go/bin ~/.local/bin ~/bin /usr/local/bin", "GOBIN", "seconder"},
}

func changesGate(c *call) (string, answer) {
	switch {
	case !c.InRun && c.name == "seconder" && shell.Listed("install uninstall", c.args.Operand(0)):
		return c.wholeIf(!c.isDryRun())
	case c.InRun || len(c.written) == 0 || c.name == "mkdir":
		return "", no
	}
	var own []string
	for _, row := range gateFiles {
		for _, folder := range append(strings.Fields(row.folders), c.Env.Get(row.variable)) {
			for file := range strings.FieldsSeq(row.files) {
				if folder != "" {
					own = append(own, shell.Abs(c.Place.Root, c.expandHome(folder+"/"+file)))
				}
			}
		}
	}
	files := slices.Clone(c.written)
	if c.is("cp mv ln install rsync") { // The target may be a folder.
		for _, source := range c.read {
			files = append(files, c.written[len(c.written)-1]+"/"+path.Base(source))
		}
	}
	if file, v := first(files, c.fitsOneOf(own)); v == yes {
		return file, v
	}
	for i := 0; i < len(own) && len(c.removed) > 0; i++ { // A folder takes its files with it.
		if dir := path.Dir(own[i]); dir != own[i] && !slices.Contains(own, dir) {
			own = append(own, dir)
		}
	}
	return first(c.removed, c.fitsOneOf(own))
}

// fitsOneOf returns a test of paths, which may be globs. At the top of the checkout, * is taken to mean the project's files.
func (s Scope) fitsOneOf(files []string) func(string) bool {
	return func(glob string) bool {
		atTop := path.Dir(glob) == filepath.ToSlash(s.Place.Root) && strings.HasPrefix(path.Base(glob), "*")
		return !atTop && slices.ContainsFunc(files, func(file string) bool {
			return fits(path.Base(glob), path.Base(file)) && slices.EqualFunc(strings.Split(glob, "/"), strings.Split(file, "/"), fits)
		})
	}
}

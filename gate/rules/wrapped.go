package rules

import (
	"path"
	"slices"
	"strings"

	"seconder/gate/shell"
)

// textPrograms take text or files, though these may read like a command.
const textPrograms = `cat head tail less more bat diff cmp cut paste column fold fmt nl tac rev base64 tldr cheat info apropos whatis explainshell
	cowsay figlet say banner logger notify-send wall yes history complete compgen declare local readonly typeset alias locate
	pytest py.test unittest tox nox nosetests jest vitest mocha rspec phpunit ctest gotestsum ginkgo playwright cypress
	go gcc cc clang nx turbo code jj hg svn ast-grep sg semgrep fzf claude codex opencode pi gemini aider llm`

// maxWrappedWords keeps a long list of files from being checked once for each leading word.
const maxWrappedWords = 256

// unknown reports whether nothing is known of what the program does with its arguments.
func (c *call) unknown() bool {
	return c.name != "" && !c.takesText && !c.command.Wrapper && c.name != "seconder" && (c.command.Script == nil || c.command.Script.Language == "")
}

// decideWrapped takes an unknown program for a wrapper, if its arguments form
// a command that a rule stops for its subcommand or operands. That is a guess, so a person is asked.
func (c *call) decideWrapped() Decision {
	if !c.unknown() {
		return Decision{}
	}
	for i, word := range c.words[:min(len(c.words), maxLeadingWords)] {
		args, leads := c.words[i:min(len(c.words), maxWrappedWords)], i == 0 || c.words[i-1] == "--"
		mayBeProgram := (path.IsAbs(word) || !strings.ContainsAny(word, "/ ")) && !strings.HasPrefix(word, "-") && !shell.Listed(everydayNames, word)
		if i > 0 && shell.Listed("-c -C --command --cmd --exec", c.words[i-1]) && strings.Contains(word, " ") {
			args = []string{"sh", "-c", word}
		} else if len(args) < 2 || !mayBeProgram {
			continue
		}
		for _, command := range shell.Suppose(c.command, args, c.Place) {
			inner := newCall(c.Scope, command)
			if d := inner.decide(); d.Effect != Allow && d.Rule != Unresolved && inner.stoppedForArguments(leads) {
				if c.Role == General {
					d.Effect = Ask
				}
				return d
			}
		}
	}
	return Decision{}
}

// stoppedForArguments reports whether a rule of either role finds fault with more than the program's name.
// Unless the command leads its wrapper's arguments, "any subcommand but these" is too little: any word fits that.
func (c *call) stoppedForArguments(leads bool) bool {
	isSpecific := func(list string) bool {
		return list[0] != '!' && list != "?" && list != "." || leads && !strings.HasPrefix(list, "! -")
	}
	isVague := func(f form) bool { return !slices.ContainsFunc(strings.Split(string(f), separator)[1:], isSpecific) }
	for r := range allRules {
		narrow := rule{asks: r.asks, unless: r.unless, test: r.test, forms: slices.DeleteFunc(slices.Concat(r.common, r.forms), isVague)}
		if !leads && shell.Listed("git-history network", r.id) || r.id == "delete" { // Their tests fit any word, too.
			narrow.test = nil
		}
		if _, v := narrow.check(c); v == yes {
			return true
		}
	}
	return false
}

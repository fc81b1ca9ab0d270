package rules

import (
	"fmt"
	"slices"
	"strings"

	"seconder/gate/shell"
)

// A rule stops the commands that have one of its forms, or that its test finds
// fault with. It does not apply where unless holds.
type rule struct {
	id     string
	roles  string
	asks   bool   // a person may well mean it, so it is an ASK and no DENY
	reason string // what the model should do instead
	common []form // forms simple enough for OpenCode's profile to deny them too
	forms  []form
	test   func(*call) (culprit string, v answer)
	unless func(*call) bool

	match, noMatch []string // examples
}

const (
	builder = string(Builder)
	general = string(General)
	both    = builder + " " + general
)

// An answer says whether a command falls under a rule.
type answer int

const (
	no    answer = iota
	maybe        // it depends on an unknown word
	yes
)

// allRules yields the rules in the order in which they are asked; the first to deny gives the reason.
func allRules(yield func(*rule) bool) {
	for _, table := range [][]rule{systemRules, networkRules, gitRules, fileRules, ownRules, dataRules, serviceRules, removalRules} {
		for i := range table {
			if !yield(&table[i]) {
				return
			}
		}
	}
}

// Decide returns the Decision on one command for a builder or a general agent.
func (s Scope) Decide(command shell.Command) Decision {
	if s.Role != Builder && s.Role != General {
		return Decision{Deny, "role", fmt.Sprintf("the role %q has no rules for a single command", s.Role)}
	}
	c := newCall(s, command)
	decision := c.decide()
	if decision.Effect == Allow || decision.Rule == Unresolved {
		if wrapped := c.decideWrapped(); wrapped.Effect != Allow {
			return wrapped
		}
	}
	return decision
}

func (c *call) decide() Decision {
	decision := Decision{Allow, "default", "no rule objects"}
	for r := range allRules {
		if !shell.Listed(r.roles, string(c.Role)) {
			continue
		}
		switch culprit, v := r.check(c); {
		case v == yes && !r.asks:
			return r.decision(culprit)
		case v == yes && (decision.Effect == Allow || decision.Rule == Unresolved):
			decision = r.decision(culprit)
		case v == maybe && decision.Effect == Allow:
			decision = Decision{Ask, Unresolved, fmt.Sprintf("cannot tell what %.120q would act on; write the value out", c.command.String())}
		}
	}
	return decision
}

func (r *rule) decision(culprit string) Decision {
	d := Decision{Deny, r.id, fmt.Sprintf("%.120q: %s", shell.Show(culprit), r.reason)}
	if r.asks {
		d.Effect = Ask
	}
	return d
}

// check says whether the command falls under the rule, and for which of its words.
func (r *rule) check(c *call) (culprit string, v answer) {
	if r.unless != nil && r.unless(c) {
		return "", no
	}
	for _, forms := range [][]form{r.common, r.forms} {
		for _, f := range forms {
			if !f.names(c.name) || c.asksForHelp() || r.asks && c.isDryRun() {
				continue
			}
			used, found := f.match(c)
			// The subcommand alone would mislead if an option or a later operand is at fault, as in make -j4 deploy.
			if v = max(v, found); v == yes && (r.asks || strings.Contains(string(f), ": -") || strings.Contains(string(f), ": *")) {
				return c.wholeIf(true)
			} else if v == yes {
				return strings.Join(append([]string{c.name}, c.args.Operands[:used]...), " "), yes
			}
		}
	}
	if r.test == nil {
		return "", v
	}
	culprit, found := r.test(c)
	return culprit, max(v, found)
}

// wholeIf is the answer of a test that finds fault with the command as a whole.
func (c *call) wholeIf(atFault bool) (string, answer) {
	if !atFault {
		return "", no
	}
	return c.command.String(), yes
}

// first is the answer of a test that finds fault with one of words.
func first(words []string, atFault func(string) bool) (string, answer) {
	if i := slices.IndexFunc(words, atFault); i >= 0 {
		return words[i], yes
	}
	return "", no
}

// firstKnown is first, but answers maybe if the fault could lie in a word that is unknown.
func firstKnown(words []string, unknown, atFault func(string) bool) (string, answer) {
	word, v := first(words, func(word string) bool { return !unknown(word) && atFault(word) })
	if v == no && slices.ContainsFunc(words, unknown) {
		v = maybe
	}
	return word, v
}

// helpOptions make a program print and exit.
const helpOptions = "--help --version -V"

func (c *call) asksForHelp() bool {
	switch len(c.words) {
	case 1:
		return shell.Listed(helpOptions, c.words[0]) || c.words[0] == "-v" && c.is("yarn bundle bundler") ||
			c.words[0] == "-h" && c.is("curl wget nc ncat")
	case 2:
		// Of a program without subcommands, the first word may be all that it reads.
		return c.words[1] == "--help" && c.is("git gh glab npm pnpm yarn pip cargo go docker kubectl uv poetry seconder") ||
			c.words[1] == "-h" && c.name == "git" || c.words[0] == "--help" && c.name == "curl"
	}
	return false
}

// isDryRun reports whether the command only says what it would do.
func (c *call) isDryRun() bool {
	last := c.words[max(0, len(c.words)-1):]
	isDry := func(o shell.Option) bool {
		return shell.Listed("--dry-run --dryrun --what-if --preview-only --pretend --help", o.Name) && !shell.Listed("none false", o.Value)
	}
	return slices.Contains(last, "-h") || slices.Contains(last, "help") && c.name == "aws" || slices.ContainsFunc(c.args.Options, isDry)
}

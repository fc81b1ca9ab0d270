package gate

import (
	"path"
	"slices"
	"strings"

	"seconder/gate/policy"
	"seconder/gate/rules"
	"seconder/gate/shell"
)

// A command is one of a line's, with the first allow exception that matches it.
type command struct {
	shell.Command
	allow   *policy.Exception
	covered bool // an exception covers words, never redirects
}

// A cover is all the commands of a line.
type cover []command

// except tries the exceptions in order, so that for each command the first match wins.
func (g Gate) except(line string, commands []shell.Command) (cover, rules.Decision) {
	all := make(cover, len(commands))
	for i, c := range commands {
		all[i].Command = c
	}
	for _, exception := range g.Config.Exceptions {
		if exception.Action.Effect() == rules.Allow {
			all.extend(exception)
		} else if subject, ok := all.denied(exception, line); ok {
			return all, g.note(subject, excepted(exception))
		}
	}
	return all, rules.Decision{}
}

func excepted(e *policy.Exception) rules.Decision {
	return rules.Decision{Effect: e.Action.Effect(), Rule: "exception", Reason: "Exception rule: " + e.Reason}
}

// extend covers each command that an allow exception matches. What a wrapper
// such as sudo starts has the same source text, and so is covered with it.
func (all cover) extend(allow *policy.Exception) {
	for i, c := range all {
		// A variable such as PATH changes what the words mean, so then the pattern must fit the text itself.
		if c.allow == nil && (allow.Matches(c.Source) || len(c.Env) == 0 && allow.Matches(c.String())) {
			all[i].allow, all[i].covered = allow, len(c.Args) > 0
		}
	}
}

// denied returns the text that a deny exception matches. Its pattern may span
// commands, but what it finds only in a covered one does not count.
func (all cover) denied(deny *policy.Exception, line string) (subject string, ok bool) {
	excused := false
	for _, c := range all {
		if slices.ContainsFunc(slices.Compact([]string{c.Source, c.String(), byName(c.Command)}), deny.Matches) {
			if c.allow == nil {
				return c.String(), true
			}
			excused = true
		}
	}
	if excused {
		line = all.rest(line)
	}
	return line, line != "" && !all.whole() && deny.Matches(line)
}

// byName returns the command with no folder before its program.
func byName(c shell.Command) string {
	if len(c.Args) > 0 {
		c.Args = slices.Concat([]string{path.Base(c.Args[0])}, c.Args[1:])
	}
	return c.String()
}

// whole reports whether there are commands, and an allow exception matches each.
func (all cover) whole() bool {
	return len(all) > 0 && !slices.ContainsFunc(all, func(c command) bool { return c.allow == nil })
}

// plain reports whether line is its commands and no more. A redirect, or an
// assignment such as PATH=bin, does what no pattern has foreseen.
func (all cover) plain(line string) bool {
	const separators = " \t\n;&|"
	for _, c := range all {
		if len(c.Accesses) > 0 {
			return false
		}
		line = strings.TrimPrefix(strings.TrimLeft(line, separators), c.Source)
	}
	return strings.Trim(line, separators) == ""
}

// rest returns line without its covered commands.
func (all cover) rest(line string) string {
	var open []string
	for _, c := range all {
		if c.allow == nil {
			open = append(open, c.Source)
		}
	}
	if len(open) == len(all) {
		return line
	}
	return strings.Join(slices.Compact(open), "; ")
}

// forJudge returns the text for the judge. Covered commands are left out only if the others mean
// the same without them: with no pipe, redirect, variable or change of folder between them.
func (all cover) forJudge(line string) string {
	tied := func(c command) bool { return c.Dir != all[0].Dir || len(c.Env) > 0 }
	if !all.plain(line) || strings.ContainsAny(line, "|$`") || slices.ContainsFunc(all, tied) {
		return line
	}
	return all.rest(line)
}

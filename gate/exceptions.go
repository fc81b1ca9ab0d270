package gate

import (
	"path"
	"slices"
	"strings"

	"seconder/gate/policy"
	"seconder/gate/rules"
	"seconder/gate/shell"
)

// A cover says which allow exception, if any, covers each of a line's commands.
type cover struct {
	commands []shell.Command
	by       []*policy.Exception
}

// except tries the exceptions in order, so that for each command the first match wins.
func (g Gate) except(line string, commands []shell.Command) (cover, rules.Decision) {
	c := cover{commands, make([]*policy.Exception, len(commands))}
	for _, exception := range g.Config.Exceptions {
		if exception.Action.Effect() == rules.Allow {
			c.extend(exception)
		} else if subject, ok := c.denied(exception, line); ok {
			return c, g.note(subject, excepted(exception))
		}
	}
	return c, rules.Decision{}
}

func excepted(e *policy.Exception) rules.Decision {
	return rules.Decision{Effect: e.Action.Effect(), Rule: "exception", Reason: "Exception rule: " + e.Reason}
}

// extend covers each command that an allow exception matches. What a wrapper
// such as sudo starts has the same source text, and so is covered with it.
func (c cover) extend(allow *policy.Exception) {
	for i, command := range c.commands {
		// A variable such as PATH changes what the words mean, so then the pattern must fit the text itself.
		if c.by[i] == nil && (allow.Matches(command.Source) || len(command.Env) == 0 && allow.Matches(command.String())) {
			c.by[i] = allow
		}
	}
}

// denied returns the text that a deny exception matches. Its pattern may span
// commands, but what it finds only in a covered one does not count.
func (c cover) denied(deny *policy.Exception, line string) (subject string, ok bool) {
	excused := false
	for i, command := range c.commands {
		spellings := slices.Compact([]string{command.Source, command.String(), byName(command)})
		if slices.ContainsFunc(spellings, deny.Matches) {
			if c.by[i] == nil {
				return command.String(), true
			}
			excused = true
		}
	}
	if excused {
		line = c.rest(line)
	}
	return line, line != "" && !c.whole() && deny.Matches(line)
}

// byName returns the command with no folder before its program.
func byName(command shell.Command) string {
	if len(command.Args) > 0 {
		command.Args = slices.Concat([]string{path.Base(command.Args[0])}, command.Args[1:])
	}
	return command.String()
}

// covers reports whether the command at index i is covered. An exception covers words, never redirects.
func (c cover) covers(i int) bool { return c.by[i] != nil && len(c.commands[i].Args) > 0 }

// whole reports whether there are commands, and all are covered.
func (c cover) whole() bool { return len(c.by) > 0 && !slices.Contains(c.by, nil) }

func (c cover) allowance() rules.Decision { return excepted(c.by[0]) }

// plain reports whether line is its commands and no more. A redirect, or an
// assignment such as PATH=bin, does what no pattern has foreseen.
func (c cover) plain(line string) bool {
	const separators = " \t\n;&|"
	for _, command := range c.commands {
		if len(command.Accesses) > 0 {
			return false
		}
		line = strings.TrimPrefix(strings.TrimLeft(line, separators), command.Source)
	}
	return strings.Trim(line, separators) == ""
}

// rest returns line without its covered commands.
func (c cover) rest(line string) string {
	var open []string
	for i, command := range c.commands {
		if c.by[i] == nil {
			open = append(open, command.Source)
		}
	}
	if len(open) == len(c.commands) {
		return line
	}
	return strings.Join(slices.Compact(open), "; ")
}

// judged returns the text for the judge. Covered commands are left out only if the others mean
// the same without them: with no pipe, redirect, variable or change of folder between them.
func (c cover) judged(line string) string {
	tied := func(command shell.Command) bool { return command.Dir != c.commands[0].Dir || len(command.Env) > 0 }
	if !c.plain(line) || strings.ContainsAny(line, "|$`") || slices.ContainsFunc(c.commands, tied) {
		return line
	}
	return c.rest(line)
}

// foreign decides a line of PowerShell or cmd, which the role's rules cannot read.
func (g Gate) foreign(line string) rules.Decision {
	if _, denial := g.except(line, nil); denial.Effect == rules.Deny {
		return denial
	}
	d := deny("dialect", "the "+string(g.Role)+" role reads bash, not "+g.Shell+"; use bash, or the strict role")
	if g.Role == rules.General {
		d.Effect = rules.Ask
	}
	return d
}

package gate

import (
	"fmt"
	"strings"

	"seconder/gate/internal/script"
	"seconder/gate/rules"
	"seconder/gate/shell"
)

// An inspection is what the role's rules made of a line.
type inspection struct {
	objection rules.Decision // the strictest; an Allow if there is none
	open      []openCommand  // those that no exception covers
	scripts   []script.Text  // of the open commands
	steps     []shell.Step
}

// An openCommand is a command of the line with those of its scripts.
type openCommand struct {
	command  shell.Command
	scripted []shell.Command
}

func (in *inspection) object(d rules.Decision) { in.objection = stricter(in.objection, d) }

// Scope is what the rules know of the Gate.
func (g Gate) Scope() rules.Scope {
	return rules.Scope{Role: g.Role, Place: g.Place, Loopback: g.Loopback, Reach: g.Reach, InRun: g.InRun, Env: g.Env, Exempt: g.Config.Run.EnvExempt}
}

func (g Gate) inspect(line string, c cover) (in inspection) {
	if g.Role == rules.Reviewer {
		return g.review(line, c)
	}
	for i, report := range script.Inspect(c.commands, g.Place, g.Config.Scripts.Limits()) {
		in.object(g.rule(c, i))
		if c.covers(i) {
			for j := 0; j < len(report.Commands) && g.InRun; j++ {
				in.object(g.ruleOn(report.Commands[j], true))
			}
			continue
		}
		inner, denial := g.except("", report.Commands)
		in.object(denial)
		open := openCommand{command: c.commands[i]}
		for j, command := range report.Commands {
			in.object(g.rule(inner, j))
			if !inner.covers(j) {
				open.scripted = append(open.scripted, command)
			}
		}
		for _, problem := range report.Problems {
			in.object(g.note(problem.Reason, g.outcome(problem)))
		}
		in.open, in.scripts = append(in.open, open), append(in.scripts, report.Texts...)
	}
	return in
}

// review is inspect for a reviewer, whose line is judged whole and runs no script.
func (g Gate) review(line string, c cover) (in inspection) {
	if !g.InRun && c.whole() && c.plain(line) {
		g.note(line, c.allowance())
		return in
	}
	in.objection, in.steps = g.Scope().Review(line)
	g.note(line, in.objection)
	for i, command := range c.commands {
		if c.by[i] == nil {
			in.open = append(in.open, openCommand{command: command})
		}
	}
	return in
}

// rule decides the command at index i.
func (g Gate) rule(c cover, i int) rules.Decision {
	command, covered := c.commands[i], c.covers(i)
	if covered && !g.InRun {
		return g.note(command.String(), excepted(c.by[i]))
	}
	return g.ruleOn(command, covered)
}

// ruleOn asks the role. That a word cannot be resolved is no denial of the role's, so an exception lifts it.
func (g Gate) ruleOn(command shell.Command, covered bool) rules.Decision {
	d := g.Scope().Decide(command)
	if d.Rule == rules.Unresolved {
		if d = g.outcome(script.Problem{Kind: script.DynamicChild, Reason: d.Reason}); covered {
			d.Effect = rules.Allow
		}
	}
	if g.Explain != nil {
		g.note(command.String(), d)
	}
	return d
}

// outcome is what the policy makes of code that could not be inspected.
func (g Gate) outcome(problem script.Problem) rules.Decision {
	effect, key, set := g.Config.Outcome(problem.Kind)
	if g.Contained && !set {
		effect = rules.Allow
	}
	reason := fmt.Sprintf("Rule matched: %s = %q: %s", key, strings.ToLower(effect.String()), problem.Reason)
	return rules.Decision{Effect: effect, Rule: key, Reason: reason}
}

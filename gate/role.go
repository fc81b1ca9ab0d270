package gate

import (
	"fmt"
	"path/filepath"
	"strings"

	"seconder/gate/internal/proxy"
	"seconder/gate/internal/script"
	"seconder/gate/rules"
	"seconder/gate/shell"
	"seconder/internal/realpath"
)

// A result is what the role's rules made of a line.
type result struct {
	objection rules.Decision // the strictest; an Allow if there is none
	route     proxy.Route    // of the commands that no exception covers
	scripts   []script.Text  // of those commands too
	steps     []shell.Step
}

func (r *result) object(d rules.Decision) { r.objection = stricter(r.objection, d) }

// Scope is what the rules know of the Gate.
func (g Gate) Scope() rules.Scope {
	return rules.Scope{
		Role: g.Role, Place: g.Place, Loopback: g.Loopback, Reach: g.Reach, InRun: g.InRun, Env: g.Env, Exempt: g.Config.Run.EnvExempt,
	}
}

// applyRules puts each of a line's commands to the role, with those of its scripts.
func (g Gate) applyRules(line string, commands cover) (r result) {
	if g.Role == rules.Reviewer {
		return g.review(line, commands)
	}
	inspector := script.NewInspector(g.Place, g.Config.Scripts.Limits)
	for _, c := range commands {
		r.object(g.rule(c))
		report := inspector.Inspect(c.Command)
		if c.covered {
			for _, inner := range report.Commands { // The exception covers the scripts too.
				r.object(g.rule(command{inner, c.allow, true}))
			}
			continue
		}
		scripted, denial := g.except("", report.Commands)
		r.object(denial)
		route := g.route(c)
		for _, inner := range scripted {
			if r.object(g.rule(inner)); !route.Has(proxy.Trusted) {
				r.route |= g.route(inner)
			}
		}
		for _, problem := range report.Problems {
			r.object(g.note(problem.Reason, g.outcome(problem.Kind, problem.Reason)))
		}
		r.route, r.scripts = r.route|route, append(r.scripts, report.Texts...)
	}
	return r
}

// review is applyRules for a reviewer, whose line is checked whole and runs no script.
func (g Gate) review(line string, commands cover) (r result) {
	if !g.InRun && commands.whole() && commands.plain(line) {
		g.note(line, excepted(commands[0].allow))
		return r
	}
	r.objection, r.steps = g.Scope().Review(line)
	g.note(line, r.objection)
	for _, c := range commands {
		r.route |= g.route(c)
	}
	return r
}

// rule decides one command. In a run an exception lifts none of the role's denials, but a word that cannot be resolved is no denial.
func (g Gate) rule(c command) rules.Decision {
	if c.covered && !g.InRun {
		return g.note(c.String(), excepted(c.allow))
	}
	d := g.Scope().Decide(c.Command)
	if d.Rule == rules.Unresolved {
		if d = g.outcome(script.DynamicChild, d.Reason); c.covered {
			d.Effect = rules.Allow
		}
	}
	if g.Explain != nil {
		g.note(c.String(), d)
	}
	return d
}

// route returns the way in which a command would reach the network. Nothing leaves a private one.
func (g Gate) route(c command) proxy.Route {
	if !g.Config.Proxy.Enabled || g.Loopback || c.covered {
		return proxy.Local
	}
	route := proxy.RouteOf(c.Command, g.Config.Proxy, g.Env)
	g.explain("proxy", route.String(), c.String())
	return route
}

// outcome is what the policy makes of code that could not be inspected.
func (g Gate) outcome(kind script.Kind, reason string) rules.Decision {
	effect, set := g.Config.Outcome(kind)
	if g.Contained && !set {
		effect = rules.Allow
	}
	key := "script_inspection." + string(kind)
	return rules.Decision{Effect: effect, Rule: key, Reason: fmt.Sprintf("Rule matched: %s = %q: %s", key, strings.ToLower(effect.String()), reason)}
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

// files decides a file tool's call. Only the role's rules apply: exceptions and the judge are about command lines.
func (g Gate) files(accesses []shell.Access) rules.Decision {
	if g.Role == rules.Strict {
		return rules.Decision{}
	}
	c := shell.Command{Dir: filepath.ToSlash(g.Place.Dir), Output: shell.Unknown} // The content is not looked at.
	for _, access := range accesses {
		if g.Role == rules.Reviewer && access.Mode != shell.Read {
			return deny("reviewer", "a reviewer changes no file; say in your answer what should change")
		}
		if rest, ok := strings.CutPrefix(access.Target, "~/"); ok {
			access.Target = filepath.Join(g.Place.Home, rest)
		}
		// A link must not hide a secret file, nor a secret's name what it leads to.
		c.Accesses = append(c.Accesses, access, shell.Access{Mode: access.Mode, Target: realpath.Of(realpath.From(g.Place.Dir, access.Target))})
	}
	if g.Role == rules.Reviewer {
		g.Role = rules.General // It may read what anybody may.
	}
	return g.rule(command{Command: c})
}

// Package gate decides whether a command line may run, and never runs it.
// Start with Gate.Decide; Options.Decide reads the policy files for a stand-alone caller.
//
// The gate goes by what a line and its scripts say. It cannot see what a program
// does once started: that takes a sandbox.
package gate

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"seconder/gate/internal/judge"
	"seconder/gate/internal/proxy"
	"seconder/gate/internal/script"
	"seconder/gate/internal/strict"
	"seconder/gate/policy"
	"seconder/gate/rules"
	"seconder/gate/shell"
	"seconder/internal/environ"
)

// A Gate is a role under a policy, in a place.
type Gate struct {
	Role   rules.Role
	Config *policy.Config // of every role but Strict
	Strict strict.Gate    // of the Strict role
	Place  shell.Place
	Env    environ.Vars
	Shell  string // the dialect of the lines; "" is bash

	InRun     bool // no exception lifts the role's denials
	Loopback  bool // commands have a private network
	Contained bool // what cannot be inspected is left to the sandbox, unless the policy sets its outcome
	Reach     rules.Reach

	Explain io.Writer // if not nil, receives each command found, each score and the rule that decided
}

// Decide returns the Decision on a line. A fault of any kind is a denial. It is safe for concurrent use.
func (g Gate) Decide(ctx context.Context, line string) (d Decision) {
	defer denyOnPanic(&d)
	switch {
	case strings.TrimSpace(line) == "":
		return Decision{Decision: deny("empty", "no command was given; pass it as arguments or on stdin")}
	case g.Role == rules.Strict:
		return Decision{Decision: g.note(line, g.Strict.Decide(ctx, line))}
	case g.Role != rules.General && g.Role != rules.Builder && g.Role != rules.Reviewer:
		return Decision{Decision: deny("role", "the gate has no role named "+string(g.Role))}
	case g.Shell != "" && g.Shell != "bash":
		return Decision{Decision: g.foreign(line)}
	}
	commands, err := shell.Analyze(line, g.Place)
	if err != nil {
		return Refuse("syntax", err)
	}
	return g.evaluate(ctx, line, commands)
}

// evaluate is the order of evaluation. The model and the preflight come last, and can only tighten.
func (g Gate) evaluate(ctx context.Context, line string, commands []shell.Command) Decision {
	// 1. The exceptions. A denial ends it; an allowance covers the command that it matches.
	cover, denial := g.except(line, commands)
	if denial.Effect == rules.Deny {
		return Decision{Decision: denial}
	}

	// 2. The role's rules, on the line's commands and on those of its scripts. They also tell the route to the network.
	found := g.applyRules(line, cover)

	// 3. The required proxy, as far as rules can tell.
	if found.route.Has(proxy.Direct) {
		found.object(proxy.Denial(g.Config.Proxy))
	}
	if found.objection.Effect != rules.Allow {
		return Decision{Decision: found.objection}
	}
	d := rules.Decision{Effect: g.Config.OnPass.Effect(), Rule: "on_pass", Reason: "Command passed configured checks"}
	if cover.whole() {
		d = excepted(cover[0].allow)
		if !slices.ContainsFunc(cover, func(c command) bool { return !c.covered }) { // Otherwise its redirects are left.
			return Decision{Decision: d, Steps: found.steps, Excepted: cover.plain(line)}
		}
	}

	// 4. One request to the judge, if the policy has a question left.
	d, network := g.judge(ctx, d, judge.Case{Command: cover.forJudge(line), Dir: g.Place.Dir, Scripts: found.scripts, Route: found.route})

	// 5. The live test of the proxy.
	if network && d.Effect != rules.Deny {
		d = g.onError(d, proxy.Preflight(ctx, g.Config.Proxy, g.Env))
	}
	if d.Effect != rules.Allow {
		return Decision{Decision: d}
	}
	return Decision{Decision: d, Steps: found.steps}
}

// judge tightens d by the model's answers, and reports whether the line uses the network.
func (g Gate) judge(ctx context.Context, d rules.Decision, c judge.Case) (_ rules.Decision, network bool) {
	opinion, err := judge.Ask(ctx, g.Config, c)
	for _, score := range opinion.Scores {
		g.explain("score", score.Question, fmt.Sprintf("%.1f%% (threshold %.1f%%)", 100*score.Value, 100*score.Threshold))
	}
	d = stricter(d, opinion.Decision)
	if opinion.Cut {
		g.Contained = false // The sandbox does not stand in for a judge that the user asked for.
		reason := fmt.Sprintf("the judge reads %d KiB at most, and saw only part of this", judge.MaxRequestBytes>>10)
		d = stricter(d, g.note(reason, g.outcome(script.Truncated, reason)))
	}
	return g.onError(d, err), opinion.Network
}

// onError tightens d by on_error, if err is not nil.
func (g Gate) onError(d rules.Decision, err error) rules.Decision {
	if err == nil {
		return d
	}
	return stricter(g.note(err.Error(), rules.Decision{Effect: g.Config.OnError.Effect(), Rule: "on_error", Reason: err.Error()}), d)
}

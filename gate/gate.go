// Package gate decides whether a command line may run, and never runs it.
// Start with Gate.Decide; Options.Decide reads the policy files for a stand-alone caller.
//
// The gate judges what a line and its scripts say. It cannot see what a program
// does once started: that takes a sandbox.
package gate

import (
	"context"
	"io"
	"strings"

	"seconder/gate/internal/proxy"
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

	// 2. The role's rules, on the line's commands and on those of its scripts.
	found := g.inspect(line, cover)
	if found.objection.Effect == rules.Allow && cover.whole() && found.open == nil {
		return Decision{Decision: cover.allowance(), Steps: found.steps, Excepted: cover.plain(line)}
	}

	// 3. The required proxy, as far as rules can tell.
	route := g.route(found.open)
	if route.Has(proxy.Direct) {
		found.objection = stricter(found.objection, proxy.Denial(g.Config.Proxy))
	}
	if found.objection.Effect != rules.Allow {
		return Decision{Decision: found.objection}
	}

	// 4. One request to the judge, if the policy has a question left.
	d := rules.Decision{Effect: g.Config.OnPass.Effect(), Rule: "on_pass", Reason: "Command passed configured checks"}
	if cover.whole() { // Only its redirects are left.
		d = cover.allowance()
	}
	d, network := g.judge(ctx, d, cover.judged(line), found.scripts, route)

	// 5. The live test of the proxy.
	if network && d.Effect != rules.Deny {
		d = g.preflight(ctx, d)
	}
	if d.Effect != rules.Allow {
		return Decision{Decision: d}
	}
	return Decision{Decision: d, Steps: found.steps}
}

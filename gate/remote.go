package gate

import (
	"context"
	"fmt"

	"seconder/gate/internal/judge"
	"seconder/gate/internal/proxy"
	"seconder/gate/internal/script"
	"seconder/gate/rules"
	"seconder/gate/shell"
)

// route returns the ways in which the commands would reach the network.
func (g Gate) route(open []openCommand) (all proxy.Route) {
	if !g.Config.Proxy.Enabled || g.Loopback { // Nothing leaves a private network.
		return proxy.Local
	}
	for _, o := range open {
		route := g.routeOf(o.command)
		all |= route
		for i := 0; i < len(o.scripted) && !route.Has(proxy.Trusted); i++ {
			all |= g.routeOf(o.scripted[i])
		}
	}
	return all
}

func (g Gate) routeOf(command shell.Command) proxy.Route {
	route := proxy.RouteOf(command, g.Config.Proxy, g.Env)
	g.explain("proxy", route.String(), command.String())
	return route
}

// judge tightens d by the model's answers, and reports whether the line uses the network.
func (g Gate) judge(ctx context.Context, d rules.Decision, line string, scripts []script.Text, route proxy.Route) (_ rules.Decision, network bool) {
	opinion, err := judge.Ask(ctx, g.Config, judge.Case{Command: line, Dir: g.Place.Dir, Scripts: scripts, Route: route})
	for _, score := range opinion.Scores {
		g.explain("score", score.Question, fmt.Sprintf("%.1f%% (threshold %.1f%%)", 100*score.Value, 100*score.Threshold))
	}
	d = stricter(d, opinion.Decision)
	if opinion.Cut {
		g.Contained = false // The sandbox does not stand in for a judge that the user asked for.
		cut := script.Problem{Kind: script.Truncated, Reason: fmt.Sprintf("the judge reads %d KiB at most, and saw only part of this", judge.MaxRequestBytes>>10)}
		d = stricter(d, g.note(cut.Reason, g.outcome(cut)))
	}
	return g.onError(d, err), opinion.Network
}

func (g Gate) preflight(ctx context.Context, d rules.Decision) rules.Decision {
	return g.onError(d, proxy.Preflight(ctx, g.Config.Proxy, g.Env))
}

// onError tightens d by on_error, if err is not nil.
func (g Gate) onError(d rules.Decision, err error) rules.Decision {
	if err == nil {
		return d
	}
	return stricter(g.note(err.Error(), rules.Decision{Effect: g.Config.OnError.Effect(), Rule: "on_error", Reason: err.Error()}), d)
}

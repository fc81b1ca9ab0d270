package steps

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/runner/internal/agent"
	"seconder/runner/internal/prompt"
)

// Verify has the gravest open findings reproduced, up to limit, side by side. It returns the Assessment with the
// results, and the reproduced findings first. Whatever goes wrong here leaves a finding unconfirmed, and so standing.
func Verify(ctx context.Context, env Env, subject Subject, reproducers []agent.Agent, commands Commands, limit int, a artifacts.Assessment) *artifacts.Assessment {
	a.Findings = slices.Clone(a.Findings)
	var wanted []*artifacts.Finding
	for _, severity := range []artifacts.Severity{artifacts.High, artifacts.Medium} {
		for i, f := range a.Findings {
			if f.Severity == severity && f.Stands() && !isRunners(f) && !f.InPlan && (f.Reproduction == nil || len(f.Reproduction.Tests) == 0) {
				wanted = append(wanted, &a.Findings[i])
			}
		}
	}
	if left := len(wanted) - limit; left > 0 {
		wanted = wanted[:limit]
		a.Limitations = append(slices.Clip(a.Limitations), report.Count(left, "finding")+" got no reproducer; allow more with --max-reproductions.")
	}
	var group errgroup.Group
	group.SetLimit(cap(env.Agents.Slots))
	ports := new(sync.RWMutex)
	for _, f := range wanted {
		reproducer := reproducers[max(0, slices.IndexFunc(reproducers, func(r agent.Agent) bool { return r.Model().Name == f.Model }))]
		reproducer.Name += "-" + f.ID
		group.Go(func() error {
			env.Log.Phase(fmt.Sprintf("reproducing %s with %s", f.ID, reproducer.Model().Name))
			r, err := Reproduce(ctx, env, subject, reproducer, *f, commands, ports)
			if err != nil {
				r.Result, r.Shown = artifacts.Unconfirmed, cmp.Or(context.Cause(ctx), err).Error()
			}
			f.Reproduction = &r
			env.Log.Phase(fmt.Sprintf("%s is %s: %s", f.ID, r.Result, r.Shown))
			return nil
		})
	}
	_ = group.Wait()
	slices.SortStableFunc(a.Findings, artifacts.ReproducedFirst)
	return &a
}

// Reconsider takes the findings that have been refuted since an earlier Assessment back to
// the models that made them, which alone may withdraw them. Without an answer, a finding stands.
func Reconsider(ctx context.Context, env Env, subject Subject, agents []agent.Agent, brief Brief, earlier, a artifacts.Assessment) *artifacts.Assessment {
	brief.Shown, brief.Message, brief.Dismissed, brief.Proof = nil, "", nil, nil
	brief.Findings = slices.DeleteFunc(slices.Clone(a.Findings), func(f artifacts.Finding) bool {
		return !f.Stands() || !f.Reproduction.Is(artifacts.Refuted) ||
			slices.ContainsFunc(earlier.Findings, func(old artifacts.Finding) bool { return old.Reproduction == f.Reproduction })
	})
	if len(brief.Findings) == 0 || ctx.Err() != nil {
		return &a
	}
	inquiry, err := Inquire(subject, agents, brief)
	var questions []Question
	var ids []string
	for _, q := range inquiry.Questions {
		q.review.Earlier = slices.DeleteFunc(q.review.Earlier, func(f artifacts.Finding) bool { return f.Model != q.model && !slices.Contains(f.SeenBy, q.reader()) })
		if q.review.Refuted, q.review.Inherited, q.review.NextID, q.update = true, false, nextID(a.Findings), new(prompt.Update); len(q.review.Earlier) > 0 {
			questions = append(questions, q)
		}
	}
	for _, f := range brief.Findings {
		ids = append(ids, f.ID)
	}
	if err != nil || len(questions) == 0 {
		return &a
	}
	env.Log.Phase("asking the inspector about what was refuted: " + strings.Join(ids, ", "))
	brief = Brief{Findings: a.Findings, refuted: true}
	answers, err := askAll(ctx, env, subject, questions, len(inquiry.Questions), nil)
	if err == nil {
		a.Findings = mergeFindings(brief, answers)
		a.Word = a.Outcome()
	}
	return &a
}

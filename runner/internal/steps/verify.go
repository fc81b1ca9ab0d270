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
	"seconder/runner/internal/sandbox"
)

// Verifier has findings reproduced.
type Verifier struct {
	Commands
	Reproducers []agent.Agent // one for each model
	Limit       int           // on how many findings get one

	ports sync.RWMutex // Where sandboxes share the machine's ports, the runs of a test hold it for themselves alone.
}

// Verify has the gravest open findings reproduced, side by side. It returns the Assessment with the results, the reproduced
// findings first, and those that it has refuted. Whatever goes wrong here leaves a finding unconfirmed, and so standing.
func (v *Verifier) Verify(ctx context.Context, env Env, subject Subject, a artifacts.Assessment) (_ artifacts.Assessment, refuted []artifacts.Finding) {
	a.Findings = slices.Clone(a.Findings)
	var wanted []*artifacts.Finding
	for _, severity := range []artifacts.Severity{artifacts.High, artifacts.Medium} {
		for i, f := range a.Findings {
			if f.Severity == severity && f.Stands() && !isRunners(f) && !f.InPlan && (f.Reproduction == nil || len(f.Reproduction.Tests) == 0) {
				wanted = append(wanted, &a.Findings[i])
			}
		}
	}
	if left := len(wanted) - v.Limit; left > 0 {
		wanted = wanted[:v.Limit]
		a.Limitations = append(slices.Clip(a.Limitations), report.Count(left, "finding")+" got no reproducer; allow more with --max-reproductions.")
	}
	var group errgroup.Group
	group.SetLimit(cap(env.Agents.Slots))
	for _, f := range wanted {
		reproducer := v.Reproducers[max(0, slices.IndexFunc(v.Reproducers, func(r agent.Agent) bool { return r.Model().Name == f.Model }))]
		reproducer.Name += "-" + f.ID
		group.Go(func() error {
			env.Log.Phase(fmt.Sprintf("reproducing %s with %s", f.ID, reproducer.Model().Name))
			r, err := v.Reproduce(ctx, env, subject, reproducer, *f)
			if err != nil {
				r.Result, r.Shown = artifacts.Unconfirmed, cmp.Or(context.Cause(ctx), err).Error()
			}
			f.Reproduction = &r
			env.Log.Phase(fmt.Sprintf("%s is %s: %s", f.ID, r.Result, r.Shown))
			return nil
		})
	}
	_ = group.Wait()
	for _, f := range wanted {
		if f.Reproduction.Is(artifacts.Refuted) {
			refuted = append(refuted, *f)
		}
	}
	slices.SortStableFunc(a.Findings, artifacts.ReproducedFirst)
	return a, refuted
}

// Reconsider takes refuted findings of an Assessment back to the models that made them, which alone may withdraw them. Without an answer, a finding stands.
func Reconsider(ctx context.Context, env Env, subject Subject, agents []agent.Agent, brief Brief,
	a artifacts.Assessment, refuted []artifacts.Finding,
) *artifacts.Assessment {
	if len(refuted) == 0 || ctx.Err() != nil {
		return &a
	}
	brief.Findings, brief.Shown, brief.Message, brief.Unchanged, brief.Dismissed, brief.Proof = refuted, nil, "", nil, nil, nil
	inquiry, err := inquire(subject, agents, brief)
	var questions []question
	var ids []string
	for _, q := range inquiry.questions {
		q.review.Earlier = slices.DeleteFunc(q.review.Earlier, func(f artifacts.Finding) bool { return f.Model != q.model && !slices.Contains(f.SeenBy, q.reader()) })
		if q.review.Refuted, q.review.NextID, q.update = true, nextID(a.Findings), new(prompt.Update); len(q.review.Earlier) > 0 {
			questions = append(questions, q)
		}
	}
	if err != nil || len(questions) == 0 {
		return &a
	}
	for _, f := range refuted {
		ids = append(ids, f.ID)
	}
	env.Log.Phase("asking the inspector about what was refuted: " + strings.Join(ids, ", "))
	if answers, err := askAll(ctx, env, subject, questions, len(inquiry.questions), nil); err == nil {
		a.Findings = mergeFindings(Brief{Findings: a.Findings, refuted: true}, answers)
		a.Word = a.Outcome()
	}
	return &a
}

// HasTest reports whether the runner has seen a test show a finding, and the user has not overruled that.
func HasTest(f artifacts.Finding) bool {
	return f.Reproduction.Is(artifacts.Reproduced) && f.State != artifacts.Dismissed
}

// Retest runs the tests of the reproduced findings on a later Subject, as they were stored,
// and returns the Brief with the results. Such a finding is open while its test fails, whatever a model says or has said.
func Retest(ctx context.Context, env Env, subject Subject, setup string, brief Brief) (Brief, error) {
	brief.Findings = slices.Clone(brief.Findings)
	for i, f := range brief.Findings {
		if !HasTest(f) || brief.Message == "" && slices.Contains(brief.Unchanged, f.ID) {
			continue
		}
		r := new(*f.Reproduction)
		if brief.Findings[i].Reproduction = r; env.Workspaces.Sandbox.Level == sandbox.None {
			r.Shown = "the test has failed, and cannot be run again without a sandbox"
			continue
		}
		env.Log.Phase(fmt.Sprintf("running the test of %s again: %s", f.ID, r.Command))
		tree, err := env.Snapshot.With(ctx, subject.Tree, r.Tests)
		if err != nil {
			return brief, err
		}
		log, prover := "retest-"+f.ID+".log", Prover{Commands: Commands{Setup: setup, Proof: r.Command}}
		switch exit, err := prover.start(ctx, env, subject.toRun(setup), tree, env.Log.Folder().Path(log)).within(maxTestTime); {
		case err != nil:
			return brief, fmt.Errorf("run the test of %s again: %w", f.ID, err)
		case exit == 0:
			r.Shown, brief.passing = "the test failed before, and passes now", append(brief.passing, f.ID)
		default:
			brief.Findings[i].State, r.Shown, r.Output = artifacts.Open, "the test still fails", env.Log.Folder().Tail(log)
		}
	}
	return brief, nil
}

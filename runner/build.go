package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"seconder/artifacts"
	"seconder/runner/internal/result"
	"seconder/runner/internal/steps"
)

// build has builders make patches, proves them, has them inspected and chooses one. While that
// one has a fault that its builder could mend, and rounds are left, the builder hears why and goes on.
func (r Runner) build(ctx context.Context, in input) (work, error) {
	b, err := r.prepareBuild(ctx, in)
	if err != nil {
		return work{}, err
	}
	opening, err := steps.BuildPrompt(b.subject, b.entrants[0].builder, b.task, result.Sample, "")

	return work{newPreview(b.agents(), opening), func(ctx context.Context, run *recorder) {
		for left := b.rounds; left > 0; left-- {
			record := run.round(ctx, b.about, b.subject.Plan, func(env steps.Env, round artifacts.Round, save saveFunc) (artifacts.Round, error) {
				return b.round(ctx, env, round, save)
			})
			// A round that changes nothing is the last: the next would be told the same.
			if setback(record) == "" || record.BuiltTree == b.subject.Tree && left < b.rounds {
				return
			}
			b = b.after(record, "")
			b.subject.Tree = record.BuiltTree
			b.entrants = slices.DeleteFunc(b.entrants, func(e entrant) bool { return e.builder.Model().Name != record.Model })
		}
	}}, err
}

// round has all the builders build, then examines their patches, and keeps the best.
func (b building) round(ctx context.Context, env steps.Env, round artifacts.Round, save saveFunc) (artifacts.Round, error) {
	if b.setback != "" && round.Message == "" {
		env.Log.Phase(fmt.Sprintf("round %d: %s", round.Number, b.setback))
	}
	unfinished := round
	unfinished.Checkout = env.Workspaces.Files(b.entrants[0].builder.Name)
	if err := save(unfinished); err != nil {
		return round, err
	}
	b.prover.Anticipate(ctx, env, b.subject)
	defer b.prover.EndRound()

	attempts := make([]attempt, len(b.entrants))
	each := func(do func(entrant, *attempt)) {
		var group sync.WaitGroup
		for i, e := range b.entrants {
			group.Go(func() { do(e, &attempts[i]) })
		}
		group.Wait()
	}
	each(func(e entrant, a *attempt) {
		a.model = e.builder.Model().Name
		a.candidate, a.err = steps.Build(ctx, env, b.subject, e.builder, b.task)
	})
	// The patches outlast a runner that is killed from here on.
	round, err := choose(round, attempts)
	if err = cmp.Or(save(round), err); err != nil {
		return round, err
	}
	each(func(e entrant, a *attempt) {
		if a.err == nil && len(a.candidate.Files) > 0 {
			a.assessment, a.err = b.examine(ctx, env, e, a.candidate)
		}
	})
	return choose(round, attempts)
}

// examine proves a Candidate, and has it inspected if it passes and its builder says that it is done.
func (b building) examine(ctx context.Context, env steps.Env, e entrant, c *artifacts.Candidate) (_ *artifacts.Assessment, err error) {
	built := b.subject
	c.Limitations = slices.Concat(c.Limitations, b.limitations)
	if built.Tree = c.Tree; b.task.Proof != "" {
		if c.Proof, err = b.prover.Compare(ctx, env, built, env.Log.Folder().Builder(e.builder.Name)); err != nil {
			return nil, err
		}
	}
	if len(e.inspectors) == 0 || c.Proof.Failed() || c.Claim != artifacts.ClaimDone {
		return nil, nil
	}
	if built.Changes, err = env.Snapshot.Diff(ctx, built.Base, built.Tree, nil); err != nil {
		return nil, err
	}
	b.about.Tree = built.Tree // What an approval or an objection is bound to.
	brief, err := b.briefOn(ctx, b.brief, b.past, built, b.about)
	if err == nil {
		brief, err = steps.Retest(ctx, env, built, b.task.Setup, brief)
	}
	if brief.Built = c; err != nil {
		return nil, err
	}
	return steps.Review(ctx, env, built, e.inspectors, brief)
}

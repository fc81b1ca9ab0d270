package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"seconder/artifacts"
	"seconder/artifacts/report"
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
	opening, err := steps.BuildPrompt(b.subject, b.entrants[0].builder, b.task(), result.Sample, "")
	preview := func() (*Preview, error) { return in.preview(b.allAgents(), opening), nil }

	return work{preview, func(ctx context.Context, run *recorder) {
		for n := range in.settings.Rounds {
			record := run.round(ctx, b.about, func(env steps.Env, round *artifacts.Round) error { return b.round(ctx, env, round, run.save) })
			// A round that changes nothing is the last: the next would be told the same.
			if setback(record) == "" || n > 0 && record.BuiltTree == b.subject.Tree {
				return
			}
			b.past, b.job.Message, b.subject.Tree = record, "", record.BuiltTree
			b.entrants = slices.DeleteFunc(b.entrants, func(e entrant) bool { return e.builder.Model().Name != record.Model })
		}
	}}, err
}

// setback says what fault a round ended in that another could mend, or is "". A builder that gives up is taken at its word.
func setback(record *artifacts.Record) string {
	switch {
	case record.LatestCommand().Status != artifacts.Finished, record.Claim == artifacts.ClaimBlocked:
		return ""
	case record.Proof.Failed():
		return "the proof failed"
	case record.Word == artifacts.Revise:
		return "the inspector wants " + report.Count(len(artifacts.Standing(record.Findings)), "finding") + " dealt with"
	case record.Shortfall() == artifacts.TestsChanged && record.Word == "":
		return "the old tests fail"
	}
	return ""
}

// round has all the builders build, then examines their patches, and keeps the best.
func (b building) round(ctx context.Context, env steps.Env, round *artifacts.Round, save func(artifacts.Round) error) error {
	if why := setback(b.past); why != "" && round.Message == "" {
		env.Log.Phase(fmt.Sprintf("round %d: %s", round.Number, why))
	}
	unfinished := *round
	unfinished.Checkout = env.Workspaces.Files(b.entrants[0].builder.Name)
	if err := save(unfinished); err != nil {
		return err
	}
	b.prover.Anticipate(ctx, env, b.subject)
	defer b.prover.EndRound()

	attempts := make([]attempt, len(b.entrants))
	each := func(do func(entrant, *attempt) error) {
		var group sync.WaitGroup
		for i, e := range b.entrants {
			group.Go(func() { attempts[i].err = env.Log.Masker.Error(do(e, &attempts[i])) })
		}
		group.Wait()
	}
	each(func(e entrant, a *attempt) (err error) {
		a.model = e.builder.Model().Name
		a.candidate, err = steps.Build(ctx, env, b.subject, e.builder, b.task())
		return err
	})
	err := choose(round, attempts)
	if err = cmp.Or(save(*round), err); err != nil { // From here on, the patches outlast a runner that is killed.
		return err
	}
	each(func(e entrant, a *attempt) (err error) {
		if a.err != nil || len(a.candidate.Files) == 0 {
			return a.err
		}
		a.assessment, err = b.examine(ctx, env, e, a.candidate)
		return err
	})
	return choose(round, attempts)
}

// examine proves a Candidate, and has it inspected if it passes and its builder says that it is done.
func (b building) examine(ctx context.Context, env steps.Env, e entrant, c *artifacts.Candidate) (_ *artifacts.Assessment, err error) {
	built, about := b.subject, b.about
	built.Tree, about.Tree = c.Tree, c.Tree
	c.Limitations = slices.Concat(c.Limitations, b.job.Fixes.Limitations)
	if b.prover.Proof != "" {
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
	brief, err := b.brief(ctx, built, about)
	if err != nil {
		return nil, err
	}
	// The inspector is new in each round, so it has been shown nothing, and has heard none of the earlier replies.
	brief.Built, brief.Deep, brief.Shown, brief.Replies = c, false, nil, b.earlierReplies()
	if brief, err = steps.Retest(ctx, env, built, b.prover.Setup, brief); err != nil {
		return nil, err
	}
	return steps.Review(ctx, env, built, e.inspectors, brief)
}

package runner

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/runner/internal/agent"
	"seconder/runner/internal/prompt"
	"seconder/runner/internal/steps"
)

// build has a builder make a patch, proves it and has it inspected. While the proof fails
// or the inspector objects, and rounds are left, the builder hears why and goes on.
func (r Runner) build(ctx context.Context, in input) (work, error) {
	b, err := r.prepareBuild(ctx, in)
	if err != nil {
		return work{}, err
	}
	opening, err := steps.BuildPrompt(b.subject, b.builder, b.task)
	preview := newPreview(append([]agent.Agent{b.builder}, b.inspectors...), opening)

	return work{preview, func(ctx context.Context, run *recorder) {
		for left := b.rounds; left > 0; left-- {
			record := run.round(ctx, b.about, b.subject.Plan, func(env steps.Env, round artifacts.Round, save saveFunc) (artifacts.Round, error) {
				return b.round(ctx, env, round, save)
			})
			if setback(record) == "" {
				return
			}
			b = b.after(record, "")
			b.subject.Tree = record.BuiltTree
		}
	}}, err
}

// round builds, then proves, then inspects. It ends at the first of those that fails.
func (b building) round(ctx context.Context, env steps.Env, round artifacts.Round, save saveFunc) (_ artifacts.Round, err error) {
	if b.setback != "" && round.Message == "" {
		env.Log.Phase(fmt.Sprintf("round %d: %s", round.Number, b.setback))
	}
	unfinished := round
	unfinished.Checkout = env.Workspaces.Files(b.builder.Name)
	if err := save(unfinished); err != nil {
		return round, err
	}
	round.Candidate, err = steps.Build(ctx, env, b.subject, b.builder, b.task)
	if err = cmp.Or(err, save(round)); err != nil || len(round.Candidate.Files) == 0 {
		return round, err
	}

	candidate, built := *round.Candidate, b.subject
	round.Candidate, built.Tree = &candidate, candidate.Tree
	if b.task.Proof != "" {
		if candidate.Proof, err = steps.Prove(ctx, env, built, b.task.Commands); err != nil || candidate.Proof.Failed() {
			return round, err
		}
	}

	if len(b.inspectors) > 0 {
		if built.Changes, err = env.Snapshot.Diff(ctx, built.Base, built.Tree, nil); err == nil {
			round.Assessment, err = steps.Review(ctx, env, built, b.inspectors, b.brief)
		}
	}
	return round, err
}

// after returns the building as its next round needs it: told of the rounds in the Record, and of the user's reply.
func (b building) after(past *artifacts.Record, message string) building {
	b.setback = setback(past)
	b.task.Feedback = prompt.Feedback{Resumed: past.Round > 0, Message: message, Findings: artifacts.Standing(past.Findings)}
	if past.Proof.Failed() {
		b.task.Feedback.ProofLog = fmt.Sprintf("%s\n(exit status %d)", proofLog(past), past.Proof.Exit)
	}
	// The inspector is new in each round, and every reply may have changed the task.
	var replies []string
	for _, round := range past.Rounds {
		if round.Message != "" && round.Cause == "" {
			replies = append(replies, round.Message)
		}
	}
	b.brief.Findings, b.brief.Message = past.Findings, strings.TrimSpace(strings.Join(append(replies, message), "\n\n"))
	return b
}

// setback says what fault a round ended in that another could mend, or is "".
func setback(record *artifacts.Record) string {
	switch {
	case record.LatestCommand().Status != artifacts.Finished:
		return ""
	case record.Proof.Failed():
		return "the proof failed"
	case record.Word == artifacts.Revise:
		return "the inspector wants " + report.Count(len(artifacts.Standing(record.Findings)), "finding") + " dealt with"
	}
	return ""
}

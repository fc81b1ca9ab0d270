package runner

import (
	"cmp"
	"context"

	"seconder/artifacts"
	"seconder/runner/internal/steps"
)

// review has each model give its verdict on a plan, against the user's files as they are.
func review(ctx context.Context, in input) (work, error) {
	plan := in.job.Plan
	subject, about := steps.Subject{Tree: in.snapshot.Tree, Plan: plan}, in.about(plan.Name)
	reviewers := in.agents(artifacts.Reviewer, in.models)
	brief, err := in.briefOn(ctx, in.brief(), in.past, subject, about)
	if err != nil {
		return work{}, err
	}
	brief.Deep, brief.Shown = in.settings.Deep, shownIn(in.past)
	preview, err := previewReview(subject, reviewers, brief)

	return work{preview, func(ctx context.Context, run *recorder) {
		run.round(ctx, about, plan, func(env steps.Env, round artifacts.Round, _ saveFunc) (_ artifacts.Round, err error) {
			round.Assessment, err = steps.Review(ctx, env, subject, reviewers, brief)
			return round, err
		})
	}}, err
}

// brief is what the Job and the earlier rounds have to say to a reviewer or an inspector.
func (in input) brief() steps.Brief {
	s := in.settings
	return steps.Brief{Focus: s.Focus, Message: in.job.Message, Findings: in.past.Findings, FailOn: artifacts.Severity(s.FailOn), MaxPasses: s.MaxPasses}
}

// briefOn adds to a Brief what the repository and its other runs say about a subject.
func (in input) briefOn(ctx context.Context, brief steps.Brief, past *artifacts.Record, subject steps.Subject, about artifacts.Subject) (steps.Brief, error) {
	brief, inheritErr := in.inherit(ctx, brief, past, subject, about)
	background, err := in.background(ctx, subject)
	brief.Background = background
	return brief, cmp.Or(inheritErr, err)
}

// shownIn returns what the conversations of a run have seen, if its latest round showed them everything.
func shownIn(past *artifacts.Record) *steps.Shown {
	if past.Status != artifacts.Finished {
		return nil
	}
	return steps.ReadShown(artifacts.Folder(past.Artifacts).Round(past.Round))
}

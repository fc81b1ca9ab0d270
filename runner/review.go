package runner

import (
	"context"

	"seconder/artifacts"
	"seconder/runner/internal/steps"
)

// review has each model give its verdict on a plan, against the user's files as they are.
func review(ctx context.Context, in input) (work, error) {
	plan := in.job.Plan
	subject, about := steps.Subject{Tree: in.snapshot.Tree, Plan: plan}, in.about(plan.Name)
	reviewers := agentsOf(artifacts.Reviewer, in.models)
	brief, err := in.informed(ctx, subject, about)
	if err != nil {
		return work{}, err
	}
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

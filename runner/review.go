package runner

import (
	"context"

	"seconder/artifacts"
	"seconder/runner/internal/steps"
)

// review has each model give its verdict on a plan, against the user's files as they are.
func review(in input) (work, error) {
	plan := in.job.Plan
	subject := steps.Subject{Tree: in.snapshot.Tree, Plan: plan}
	reviewers := agentsOf(artifacts.Reviewer, in.models)
	brief := in.brief()
	preview, err := previewReview(subject, reviewers, brief)

	return work{preview, func(ctx context.Context, run *recorder) {
		run.round(ctx, in.about(plan.Name), plan, func(env steps.Env, round artifacts.Round, _ saveFunc) (_ artifacts.Round, err error) {
			round.Assessment, err = steps.Review(ctx, env, subject, reviewers, brief)
			return round, err
		})
	}}, err
}

// brief is what the Job and the earlier rounds have to say to a reviewer or an inspector.
func (in input) brief() steps.Brief {
	return steps.Brief{Focus: in.settings.Focus, Message: in.job.Message, Findings: in.past.Findings, MaxPasses: in.settings.MaxPasses}
}

package runner

import (
	"context"

	"seconder/artifacts"
	"seconder/runner/internal/steps"
)

// inspect has each model give its verdict on a change.
func inspect(ctx context.Context, in input) (work, error) {
	subject, about, err := readChange(ctx, in)
	if err != nil {
		return work{}, err
	}
	inspectors := in.agents(artifacts.Inspector, in.models)
	brief, err := in.briefOn(ctx, in.brief(), in.past, subject, about)
	if err != nil {
		return work{}, err
	}
	brief.Deep, brief.Shown = in.settings.Deep, shownIn(in.past)
	preview, err := previewReview(subject, inspectors, brief)

	return work{preview, func(ctx context.Context, run *recorder) {
		run.round(ctx, about, subject.Plan, func(env steps.Env, round artifacts.Round, _ saveFunc) (_ artifacts.Round, err error) {
			round.Assessment, err = steps.Review(ctx, env, subject, inspectors, brief)
			return round, err
		})
	}}, err
}

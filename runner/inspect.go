package runner

import (
	"context"
	"errors"
	"slices"

	"seconder/artifacts"
	"seconder/runner/internal/sandbox"
	"seconder/runner/internal/steps"
)

// inspect runs the user's proof on a change, if there is one, and has each model give its verdict.
// With --verify it then has the findings reproduced, and takes those that were refuted back to their models.
func inspect(ctx context.Context, in input) (work, error) {
	s := in.settings
	retests := in.engine.level != sandbox.None && slices.ContainsFunc(in.past.Findings, steps.HasFailingTest)
	switch {
	case s.Verify && in.engine.level == sandbox.None:
		return work{}, errors.Join(errors.New("--verify runs tests that a model wrote, so it needs a sandbox; add --verify=false to go without"), in.engine.shortfall)
	case (s.Verify || s.Proof != "" || retests) && in.engine.shortfall != nil:
		return work{}, in.engine.shortfall
	}
	subject, about, err := readChange(ctx, in)
	if err != nil {
		return work{}, err
	}
	brief, err := in.briefOn(ctx, in.brief(), in.past, subject, about)
	if err != nil {
		return work{}, err
	}
	brief.Deep, brief.Shown = s.Deep, shownIn(in.past)
	inspectors, commands := in.agents(artifacts.Inspector, in.models), steps.Commands{Setup: s.Setup, Proof: s.Proof}
	preview, err := previewReview(subject, inspectors, brief)
	if s.Verify {
		preview.Reproducers = s.MaxReproductions
	}

	return work{preview, func(ctx context.Context, run *recorder) {
		run.round(ctx, about, subject.Plan, func(env steps.Env, round artifacts.Round, save saveFunc) (_ artifacts.Round, err error) {
			if s.Proof != "" {
				if round.Proof, err = steps.Prove(ctx, env, subject, commands); err != nil {
					return round, err
				}
				brief.Proof, brief.ProofLog = maskRound(round, in.repository.Masker).Proof, env.Log.Folder().Tail(artifacts.ProofFile)
			}
			if brief, err = steps.Retest(ctx, env, subject, s.Setup, brief); err != nil {
				return round, err
			}
			if round.Assessment, err = steps.Review(ctx, env, subject, inspectors, brief); err != nil || !s.Verify {
				return round, err
			}
			found := *round.Assessment
			if err := save(round); err != nil {
				return round, err
			}
			verified := steps.Verify(ctx, env, subject, in.reproducers(), commands, s.MaxReproductions, found)
			round.Assessment = steps.Reconsider(ctx, env, subject, inspectors, brief, found, *verified)
			return round, nil
		})
	}}, err
}

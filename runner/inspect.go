package runner

import (
	"context"
	"errors"
	"slices"

	"seconder/artifacts"
	"seconder/runner/internal/sandbox"
	"seconder/runner/internal/steps"
)

// inspect runs the user's proof and the tests of earlier findings on a change, and has each model give its verdict.
// With --verify it then has the findings reproduced, and takes those that were refuted back to their models.
func inspect(ctx context.Context, in input) (work, error) {
	s := in.settings
	retests := in.level != sandbox.None && slices.ContainsFunc(in.past.Findings, steps.HasTest)
	switch {
	case s.Verify && in.level == sandbox.None:
		return work{}, errors.Join(errors.New("--verify runs tests that a model wrote, so it needs a sandbox; add --verify=false to go without"), in.levelErr)
	case (s.Verify || s.Proof != "" || retests) && in.levelErr != nil:
		return work{}, in.levelErr
	}
	subject, about, err := readChange(ctx, in)
	if err != nil {
		return work{}, err
	}
	brief, err := in.brief(ctx, subject, about)
	if err != nil {
		return work{}, err
	}
	inspectors, commands := in.agents(agentOf(artifacts.Inspector), in.models), steps.Commands{Setup: s.Setup, Proof: s.Proof}

	return work{in.previewReview(subject, inspectors, brief), func(ctx context.Context, run *recorder) {
		run.round(ctx, about, func(env steps.Env, round *artifacts.Round) (err error) {
			if s.Proof != "" {
				if round.Proof, err = steps.Prove(ctx, env, subject, commands); err != nil {
					return err
				}
				brief.Proof, brief.ProofLog = round.Proof, env.Log.Folder().Tail(artifacts.ProofFile)
			}
			if brief, err = steps.Retest(ctx, env, subject, s.Setup, brief); err != nil {
				return err
			}
			if round.Assessment, err = steps.Review(ctx, env, subject, inspectors, brief); err != nil || !s.Verify {
				return err
			}
			if err := run.save(*round); err != nil {
				return err
			}
			verifier := steps.Verifier{Commands: commands, Reproducers: in.agents(reproducer(), in.models), Limit: s.MaxReproductions}
			verified, refuted := verifier.Verify(ctx, env, subject, *round.Assessment)
			round.Assessment = steps.Reconsider(ctx, env, subject, inspectors, brief, verified, refuted)
			return nil
		})
	}}, steps.CheckRoom(subject, inspectors, brief)
}

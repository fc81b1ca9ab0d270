package runner

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"seconder/artifacts"
	"seconder/runner/internal/prompt"
	"seconder/runner/internal/repo"
	"seconder/runner/internal/steps"
)

// review has each model give its verdict on a plan, against the user's files as they are.
func review(ctx context.Context, in input) (work, error) {
	subject, about := steps.Subject{Tree: in.snapshot.Tree, Plan: in.job.Plan}, in.about(in.job.Plan.Name)
	reviewers := in.agents(agentOf(artifacts.Reviewer), in.models)
	brief, err := in.brief(ctx, subject, about)
	if err != nil {
		return work{}, err
	}
	return work{in.previewReview(subject, reviewers, brief), func(ctx context.Context, run *recorder) {
		run.round(ctx, about, func(env steps.Env, round *artifacts.Round) (err error) {
			round.Assessment, err = steps.Review(ctx, env, subject, reviewers, brief)
			return err
		})
	}}, steps.CheckRoom(subject, reviewers, brief)
}

// brief is what the Job, the earlier rounds, the other runs and the repository have to tell a reviewer or an inspector.
func (in input) brief(ctx context.Context, subject steps.Subject, about artifacts.Subject) (brief steps.Brief, err error) {
	s := in.settings
	brief = steps.Brief{Focus: s.Focus, Message: in.job.Message, Deep: s.Deep, FailOn: artifacts.Severity(s.FailOn), MaxPasses: s.MaxPasses}
	if in.past.Status == artifacts.Finished {
		brief.Shown = steps.ReadShown(artifacts.Folder(in.past.Artifacts).Round(in.past.Round))
	}
	if brief.Background, err = in.background(ctx, subject); err != nil {
		return brief, err
	}
	return in.inherit(ctx, brief, subject, about)
}

// background gathers the team's rules and, for a change, its messages and the files that it may have missed.
// The rules are read from the base commit: a change must not choose the terms of its own inspection.
func (in input) background(ctx context.Context, subject steps.Subject) (b prompt.Background, err error) {
	var group sync.WaitGroup
	if len(subject.Changes) > 0 {
		group.Go(func() {
			files, _ := in.snapshot.Related(ctx, in.span.Base, subject.Tree, subject.Changes) // No verdict rests on these hints.
			for _, file := range files {
				b.Related = append(b.Related, artifacts.Related(file))
			}
		})
	}
	var messages []string
	var messagesErr error
	if subject.Base == in.span.Base {
		group.Go(func() { messages, messagesErr = in.snapshot.Messages(ctx, subject.Base) })
		if slices.ContainsFunc(subject.Changes, func(c repo.Change) bool { return c.Status != "added" }) {
			b.Base = subject.Base
		}
	}
	b.Rules, err = in.snapshot.ReviewRules(ctx, in.span.Base, subject.Changes)
	group.Wait()
	b.Messages = in.repository.Masker.Text(strings.Join(messages, "\n---\n"))
	return b, cmp.Or(err, messagesErr)
}

package runner

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"seconder/artifacts"
	"seconder/runner/internal/prompt"
	"seconder/runner/internal/repo"
	"seconder/runner/internal/steps"
)

// background gathers the team's rules and, for a change, the files that it may have missed.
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
	var messagesErr error
	if subject.Base == in.span.Base {
		group.Go(func() {
			b.Messages, messagesErr = in.snapshot.Messages(ctx, subject.Base)
			for i, message := range b.Messages {
				b.Messages[i] = in.repository.Masker.Text(message)
			}
		})
		if slices.ContainsFunc(subject.Changes, func(c repo.Change) bool { return c.Status != "added" }) {
			b.Base = subject.Base
		}
	}
	guides, err := in.snapshot.ReviewRules(ctx, in.span.Base, subject.Changes)
	group.Wait()
	for _, guide := range guides {
		b.Rules = append(b.Rules, prompt.Rules(guide))
	}
	return b, cmp.Or(err, messagesErr)
}

package runner

import (
	"context"

	"seconder/runner/internal/repo"
)

// Push is one ref of a push.
type Push = repo.Push

// Pushed returns the change that a push adds to its remote, or nil if it adds no commit.
func (r Runner) Pushed(ctx context.Context, push Push) (*Target, error) {
	repository, err := repo.Open(ctx, r.Dir, r.Env)
	if err != nil {
		return nil, err
	}
	return repository.Pushed(ctx, push)
}

// HooksDir returns the folder from which git runs the repository's hooks.
func (r Runner) HooksDir(ctx context.Context) (string, error) {
	repository, err := repo.Open(ctx, r.Dir, r.Env)
	if err != nil {
		return "", err
	}
	return repository.HooksDir(ctx)
}

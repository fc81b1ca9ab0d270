package repo

import (
	"cmp"
	"context"
	"fmt"
	"strings"
)

// HooksDir returns the folder from which git runs the repository's hooks.
func (r *Repo) HooksDir(ctx context.Context) (string, error) {
	return r.git.line(ctx, "rev-parse", "--path-format=absolute", "--git-path", "hooks")
}

// Push is one ref of a push, as git describes it to the pre-push hook. An id of zeros stands for none.
type Push struct{ Remote, LocalRef, LocalID, RemoteID string }

// Pushed returns the change that a push adds to what the remote has, as far as this clone knows, or nil if it adds no commit.
func (r *Repo) Pushed(ctx context.Context, p Push) (*Target, error) {
	if strings.Trim(p.LocalID, "0") == "" {
		return nil, nil
	}
	head, err := r.commit(ctx, p.LocalID)
	if err != nil || head == "" {
		return nil, cmp.Or(err, fmt.Errorf("%s is not a commit, so it cannot be inspected", p.LocalRef))
	}
	// A forced push may replace a commit that was never fetched.
	out, err := r.git.line(ctx, "rev-list", "--boundary", "--ignore-missing", head, "--not", "--remotes="+p.Remote, "--end-of-options", p.RemoteID, "--")
	if err != nil || out == "" {
		return nil, err
	}
	target := &Target{Base: r.format.emptyTree(), Head: head}
	if named, _ := r.commit(ctx, p.LocalRef); named == head {
		target.Head = p.LocalRef // A reply follows a branch that is named.
	}
	if known := strings.Split(out, "\n-")[1:]; len(known) > 0 {
		target.Base, err = r.git.line(ctx, append([]string{"merge-base", head}, strings.Fields(strings.Join(known, " "))...)...)
	}
	return target, err
}

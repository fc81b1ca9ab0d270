package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"seconder/artifacts"
	"seconder/internal/realpath"
	"seconder/runner/internal/repo"
	"seconder/runner/internal/steps"
)

// findBase returns the commit that a Job's snapshot is compared with.
func findBase(ctx context.Context, repository *repo.Repo, job Job) (string, error) {
	if job.From != "" {
		return job.From, nil
	}
	return repository.Base(ctx, job.Base)
}

// about names the snapshot and the plan for the Record.
func (in input) about(title string) artifacts.Subject {
	return artifacts.Subject{Title: title, Head: in.snapshot.Head, Tree: in.snapshot.Tree, PlanSHA256: in.job.Plan.SHA256()}
}

// readChange returns what inspect was asked to look at.
func readChange(ctx context.Context, in input) (steps.Subject, artifacts.Subject, error) {
	paths := relativePaths(in.repository.Top, in.job.Paths)
	about := in.about(strings.TrimSpace("changes since " + cmp.Or(in.job.Base, "HEAD") + " " + strings.Join(paths, " ")))
	about.Base, about.Paths = in.base, paths
	changes, err := listChanges(ctx, in, paths)
	return steps.Subject{Base: in.base, Tree: in.snapshot.Tree, Changes: changes, Plan: in.job.Plan}, about, err
}

func listChanges(ctx context.Context, in input, paths []string) ([]repo.Change, error) {
	for i, path := range paths {
		if !filepath.IsLocal(path) {
			return nil, fmt.Errorf("%q is outside the repository; name paths inside %s", in.job.Paths[i], in.repository.Top)
		}
	}
	changes, err := in.snapshot.Diff(ctx, in.base, in.snapshot.Tree, paths)
	if err != nil {
		return nil, err
	}
	staged, err := in.snapshot.StagedOnly(ctx)
	if err != nil {
		return nil, err
	}
	for _, change := range staged {
		if len(paths) == 0 || slices.ContainsFunc(paths, change.Within) {
			changes = append(changes, change)
		}
	}
	// A mistyped path must not pass for an inspected one. In a reply, its change may have been taken back.
	for _, path := range paths {
		if in.job.Reply == "" && !slices.ContainsFunc(changes, func(c repo.Change) bool { return c.Within(path) }) {
			return nil, fmt.Errorf("nothing to inspect: %q has no change; check the path, or compare with another commit with --base", path)
		}
	}
	switch {
	case len(changes) > 0:
		return changes, nil
	case in.job.Base != "":
		return nil, fmt.Errorf("nothing to inspect: no file differs from the merge base with %q; name another --base", in.job.Base)
	}
	return nil, errors.New("nothing to inspect: no file differs from HEAD; for committed work, name where it began with --base REF")
}

// relativePaths names paths from the top of the repository, or returns none if they are all of it.
func relativePaths(top string, absolute []string) (paths []string) {
	for _, path := range absolute {
		if realpath.Of(path) == top {
			return nil
		}
		// The last name may be a link that has itself changed.
		relative, err := filepath.Rel(top, filepath.Join(realpath.Of(filepath.Dir(path)), filepath.Base(path)))
		if err != nil {
			relative = path
		}
		paths = append(paths, filepath.ToSlash(relative))
	}
	return paths
}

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

// Target names the change that is inspected or checked. The zero Target is all that differs from HEAD.
type Target = repo.Target

// Except starts an entry of Job.Paths that is left out of an inspection, as in git.
const Except = ":!"

// ErrNoChange marks the error of an inspection whose change is empty.
var ErrNoChange = errors.New("nothing to inspect")

// findSpan returns the commits that a Job is about.
func findSpan(ctx context.Context, repository *repo.Repo, job Job) (repo.Span, error) {
	target := job.Target
	switch {
	case job.To != "":
		return repository.Resolve(ctx, Target{Base: job.From, Head: job.To})
	case job.From != "":
		target.Base = ""
	case job.Role == artifacts.Inspector:
		if err := cmp.Or(target.Validate(), repository.CheckFolder(ctx)); err != nil {
			return repo.Span{}, err
		}
	}
	span, err := repository.Resolve(ctx, target)
	span.Base = cmp.Or(job.From, span.Base)
	return span, err
}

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

// about names the snapshot and the plan for the Record.
func (in input) about(title string) artifacts.Subject {
	return artifacts.Subject{Title: title, Branch: in.span.Branch(), Head: in.snapshot.Head, Tree: in.snapshot.Tree, PlanSHA256: in.job.Plan.SHA256()}
}

// readChange returns what inspect was asked to look at.
func readChange(ctx context.Context, in input) (steps.Subject, artifacts.Subject, error) {
	only, except, err := relativePaths(in.repository.Top, in.job.Paths)
	if err != nil {
		return steps.Subject{}, artifacts.Subject{}, err
	}
	var paths []string
	if !slices.Contains(only, ".") {
		paths = slices.Clone(only)
	}
	for _, path := range except {
		paths = append(paths, Except+path)
	}
	about := in.about(strings.TrimSpace(titleOf(in) + " " + strings.Join(paths, " ")))
	about.Base, about.Paths = in.span.Base, paths
	if in.job.Commit != "" || in.job.Head != "" {
		about.Commit = in.span.Head
	}
	changes, err := listChanges(ctx, in, only, except)
	return steps.Subject{Base: in.span.Base, Tree: in.snapshot.Tree, Changes: changes, Plan: in.job.Plan}, about, err
}

func titleOf(in input) string {
	since := shortName(cmp.Or(in.job.Base, "HEAD"))
	switch job := in.job; {
	case job.Staged:
		return "staged changes since " + since
	case job.Head != "" && in.span.FromRoot():
		return "all of " + shortName(job.Head)
	case job.Head != "":
		return fmt.Sprintf("changes of %s since %s", shortName(job.Head), since)
	case job.Commit != "" && job.Reply != "":
		return fmt.Sprintf("commits %.7s..%.7s", in.span.Base, in.span.Head)
	case job.Commit != "":
		return fmt.Sprintf("commit %.7s", in.span.Head)
	}
	return "changes since " + since
}

// shortName abbreviates a branch's full name or a full hash, as a git hook gives them.
func shortName(revision string) string {
	if len(revision) >= 40 && strings.Trim(revision, "0123456789abcdef") == "" {
		return revision[:7]
	}
	return strings.TrimPrefix(revision, "refs/heads/")
}

func listChanges(ctx context.Context, in input, only, except []string) ([]repo.Change, error) {
	changes, err := in.snapshot.Diff(ctx, in.span.Base, in.snapshot.Tree, only)
	if err != nil {
		return nil, err
	}
	staged, err := in.snapshot.StagedOnly(ctx)
	if err != nil {
		return nil, err
	}
	changes = slices.DeleteFunc(append(changes, staged...), func(c repo.Change) bool {
		return len(only) > 0 && !slices.ContainsFunc(only, c.Within) || slices.ContainsFunc(except, repo.Change{Path: c.Path}.Within)
	})
	// A mistyped path must not pass for an inspected one. In a reply, its change may have been taken back.
	for _, path := range only {
		if in.job.Reply == "" && path != "." && !slices.ContainsFunc(changes, func(c repo.Change) bool { return c.Within(path) }) {
			return nil, fmt.Errorf("nothing to inspect: %q has no change; check the path, or name committed work with --base REF or --commit REV", path)
		}
	}
	switch job := in.job; {
	case len(changes) > 0:
		return changes, nil
	case len(except) > 0:
		return nil, fmt.Errorf("%w: no file has changed but those that are left out", ErrNoChange)
	case job.Commit != "":
		return nil, fmt.Errorf("%w: commit %.7s changes no file; name another", ErrNoChange, in.span.Head)
	case job.Base != "":
		return nil, fmt.Errorf("%w: no file differs from the merge base with %q; name another --base", ErrNoChange, job.Base)
	case job.Staged:
		return nil, fmt.Errorf("%w: nothing is staged; git add your change, or leave out --staged", ErrNoChange)
	}
	return nil, fmt.Errorf("%w: no file differs from HEAD; for committed work, use --commit REV, or name where it began with --base REF", ErrNoChange)
}

// relativePaths names a Job's paths from the top of the repository.
func relativePaths(top string, given []string) (only, except []string, err error) {
	for _, path := range given {
		path, excluded := strings.CutPrefix(path, Except)
		// The last name may be a link that has itself changed.
		relative, err := filepath.Rel(top, filepath.Join(realpath.Of(filepath.Dir(path)), filepath.Base(path)))
		if realpath.Of(path) == top {
			relative = "."
		} else if err != nil || !filepath.IsLocal(relative) {
			return nil, nil, fmt.Errorf("%q is outside the repository; name paths inside %s", path, top)
		}
		if excluded {
			except = append(except, filepath.ToSlash(relative))
		} else {
			only = append(only, filepath.ToSlash(relative))
		}
	}
	return only, except, nil
}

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
	"seconder/gate/realpath"
	"seconder/runner/repo"
)

// readChange returns what inspect was asked to look at.
func (r *Run) readChange(ctx context.Context) ([]repo.Change, error) {
	paths := r.paths()
	for i, path := range paths {
		if !filepath.IsLocal(path) {
			return nil, fmt.Errorf("%q is outside the repository; name paths inside %s", r.job.Paths[i], r.repository.Top)
		}
	}
	changes, err := r.snapshot.Diff(ctx, r.base, r.tree, paths)
	if err != nil {
		return nil, err
	}
	staged, err := r.snapshot.StagedOnly(ctx)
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
		if r.job.Reply == "" && !slices.ContainsFunc(changes, func(c repo.Change) bool { return c.Within(path) }) {
			return nil, fmt.Errorf("nothing to inspect: %q has no change; check the path, or compare with another commit with --base", path)
		}
	}
	switch {
	case len(changes) > 0:
		return changes, nil
	case r.job.Base != "":
		return nil, fmt.Errorf("nothing to inspect: no file differs from the merge base with %q; name another --base", r.job.Base)
	}
	return nil, errors.New("nothing to inspect: no file differs from HEAD; for committed work, name where it began with --base REF")
}

// paths returns the job's paths from the top of the repository, or none if they are all of it.
func (r *Run) paths() []string {
	var paths []string
	for _, path := range r.job.Paths {
		if realpath.Of(path) == r.repository.Top {
			return nil
		}
		// The last name may be a link that has itself changed.
		relative, err := filepath.Rel(r.repository.Top, filepath.Join(realpath.Of(filepath.Dir(path)), filepath.Base(path)))
		if err != nil {
			relative = path
		}
		paths = append(paths, filepath.ToSlash(relative))
	}
	return paths
}

// storeChange keeps the diff that is inspected, for the reports.
func (r *Run) storeChange() error {
	if len(r.changes) == 0 {
		return nil
	}
	var diff []byte
	for _, change := range r.changes {
		diff = append(diff, change.Diff...)
	}
	return r.roundFolder().Write(artifacts.DiffFile, diff)
}

// subject says in one line what the run is about.
func (r *Run) subject() string {
	switch {
	case r.job.Role == artifacts.Inspector:
		return strings.TrimSpace("changes since " + cmp.Or(r.job.Base, "HEAD") + " " + strings.Join(r.paths(), " "))
	case r.job.Role == artifacts.Builder && r.job.Plan.Path == "":
		first, _, _ := strings.Cut(strings.TrimSpace(r.job.Plan.Text()), "\n")
		return fmt.Sprintf("%.100s", first)
	}
	return r.job.Plan.Name
}

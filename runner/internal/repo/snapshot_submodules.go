package repo

import (
	"cmp"
	"context"
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// addNested puts the files of each nested repository in the place of its folder.
func (c *snapshotter) addNested(ctx context.Context, dirs []string) error {
	s := c.snapshot
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for _, dir := range dirs {
		group.Go(func() error {
			inner, err := c.openNested(ctx, dir)
			if err != nil || inner == nil {
				return err
			}
			tree, err := inner.take(ctx)
			if err != nil {
				return err
			}
			files, err := inner.git.listTree(ctx, tree)
			s.mu.Lock()
			defer s.mu.Unlock()
			s.nested, c.edits[dir] = append(s.nested, c.prefix+dir), entry{}
			if e := c.index[dir]; e.mode == modeSubmodule && c.prefix == "" {
				s.submodules[dir] = entry{modeSubmodule, cmp.Or(inner.head, e.id)}
			}
			for path, e := range inner.sparse {
				c.sparse[dir+"/"+path] = e
			}
			for path, e := range files {
				c.edits[dir+"/"+path] = e
			}
			return err
		})
	}
	return group.Wait()
}

// openNested returns the snapshotter of a nested repository, or nil if it gives no files.
func (c *snapshotter) openNested(ctx context.Context, dir string) (*snapshotter, error) {
	repo, err := Open(ctx, c.file(dir), c.repo.env)
	switch {
	case err != nil:
		return nil, err
	case repo.Top != c.file(dir):
		return nil, fmt.Errorf("the repository in %q has its files elsewhere; mend or ignore that folder", c.file(dir))
	case repo.commonDir == c.repo.commonDir:
		return nil, nil // Another worktree of this repository is no part of this one's change.
	}
	inner, recorded := &snapshotter{snapshot: c.snapshot, repo: repo, git: c.snapshot.gitFor(repo), prefix: c.prefix + dir + "/"}, c.index[dir]
	if c.source == fromFiles {
		if c.base == "" || recorded.mode != modeSubmodule {
			return inner, nil
		}
		// The base's commit of an outer submodule may never have been fetched; then this one counts as new.
		before, _ := c.git.listTree(ctx, c.base, "--", dir)
		inner.base = cmp.Or(before[dir].id, repo.format.emptyTree())
		if behind, err := inner.isBehind(ctx, recorded.id); err != nil || !behind {
			return inner, err
		}
	}
	// Without the recorded commit, the change can only show its id.
	inner.source = fromCommit
	if inner.head, err = repo.commit(ctx, recorded.id); inner.head == "" {
		return nil, err
	}
	return inner, nil
}

// isBehind reports whether the change records a new commit of this submodule, and its files
// were not updated to it. They then do not show the change, and the recorded commit does.
func (c *snapshotter) isBehind(ctx context.Context, recorded string) (bool, error) {
	if recorded == c.base {
		return false, nil
	}
	head, err := c.repo.commit(ctx, "HEAD")
	if err != nil || head == "" || head == recorded {
		return false, err
	}
	if head != c.base {
		if _, err := c.repo.git.run(ctx, nil, "merge-base", "--is-ancestor", head, recorded); exitCode(err) == 1 {
			return false, nil
		}
		c.snapshot.locked(func() { c.snapshot.behind = append(c.snapshot.behind, c.prefix[:len(c.prefix)-1]) })
	}
	own, err := c.repo.Snapshot(ctx)
	if err != nil {
		return false, err
	}
	defer own.Close()
	edits, err := own.deltas(ctx, own.Head, own.Tree)
	if len(edits) > 0 {
		err = fmt.Errorf("the submodule in %q has edits on an older commit than the change records; run git submodule update --merge", c.repo.Top)
	}
	return true, err
}

// checkedOutSubmodules lists the submodules of an index that have a repository in their folder.
func (r *Repo) checkedOutSubmodules(index listing) (dirs []string) {
	for path, e := range index {
		if e.mode == modeSubmodule && stampOf(r.Top, path).mode&modeType == modeDir && stampOf(r.Top, path, ".git").mode != 0 {
			dirs = append(dirs, path)
		}
	}
	return dirs
}

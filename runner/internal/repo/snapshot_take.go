package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"seconder/internal/realpath"
)

// snapshotter takes the part of a snapshot that one repository holds, by bringing a
// copy of its index up to date.
type snapshotter struct {
	snapshot *Snapshot
	repo     *Repo
	prefix   string // the repository's folder in the snapshot: "" or "a/b/"
	source   source
	base     string // of the change, if the snapshot is of one
	head     string // found here, if it is not given

	git git // from prepare on, bound to the user's files and the copy of the index

	index  listing
	sparse listing // entries that a sparse checkout has no file for
	edits  listing // entries to put into the index as they are, or to delete
}

// take returns the tree of the repository's files.
func (c *snapshotter) take(ctx context.Context) (string, error) {
	if err := c.prepare(); err != nil {
		return "", err
	}
	find := c.findChanged
	if c.source != fromFiles {
		find = c.readTree
	}
	changed, nested, err := find(ctx)
	if err != nil {
		return "", err
	}
	if changed, err = c.withhold(ctx, changed); err != nil {
		return "", err
	}
	if err := c.addNested(ctx, nested); err != nil {
		return "", err
	}
	if err := c.git.setEntries(ctx, c.edits, c.snapshot.repo.format); err != nil {
		return "", err
	}
	if err := c.git.addFiles(ctx, changed); err != nil {
		return "", err
	}
	return c.git.line(ctx, "write-tree", "--missing-ok")
}

// hashDiffers reports whether the repository hashes with another function than the
// snapshot, so that its index and objects are of no use.
func (c *snapshotter) hashDiffers() bool { return c.repo.format != c.snapshot.repo.format }

// prepare copies the index.
func (c *snapshotter) prepare() error {
	index, gitDir := filepath.Join(c.repo.gitDir, "index"), c.git.dir
	// Under its usual name, every later git of the store would read it.
	duplicate := filepath.Join(gitDir, "users-index")
	c.git, c.sparse, c.edits = c.git.on(c.repo.Top, duplicate), listing{}, listing{}
	if c.hashDiffers() {
		return nil
	}
	// In a hook, git commit names the index that it will commit, which -a and paths make anew.
	if named := c.repo.env.Get("GIT_INDEX_FILE"); named != "" && c.source == fromIndex {
		if other := c.repo.env.Get("GIT_DIR"); other != "" && realpath.Of(realpath.From(c.repo.Top, other)) != realpath.Of(c.repo.gitDir) {
			return fmt.Errorf("GIT_DIR names another repository, %q, and seconder reads only the one that its folder is in; unset GIT_DIR and GIT_INDEX_FILE", other)
		}
		index = realpath.From(c.repo.Top, named)
		if _, err := os.Stat(index); err != nil && c.head != "" {
			return fmt.Errorf("%w; unset GIT_INDEX_FILE", err)
		}
	}
	err := copyWithTime(index, duplicate)
	shared, _ := fs.Glob(os.DirFS(c.repo.gitDir), "sharedindex.*") // the parts of a split index
	for _, name := range shared {
		err = cmp.Or(err, copyWithTime(filepath.Join(c.repo.gitDir, name), filepath.Join(gitDir, name)))
	}
	return err
}

// copyWithTime copies an index, if there is one. Git rereads the files that are as new as
// the index, and with a later time would miss an edit of the same size.
func copyWithTime(from, to string) error {
	file, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	info, err := file.Stat()
	if err := cmp.Or(err, createFrom(to, file), file.Close()); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}

// readTree puts what is staged, or a commit, into the copy of the index. It finds no
// changed file, and the submodules that are checked out.
func (c *snapshotter) readTree(ctx context.Context) (_, nested []string, err error) {
	if c.repo.config["core.sparsecheckout"] != "" {
		if _, err := c.readIndex(ctx); err != nil {
			return nil, nil, err
		}
	}
	tree := c.head
	if c.source == fromIndex {
		// As in a commit, a file that is only marked with git add -N is left out.
		if tree, err = c.git.line(ctx, "write-tree", "--missing-ok"); err != nil {
			return nil, nil, fmt.Errorf("the index cannot be committed as it is; settle its conflicts and git add the files (%w)", err)
		}
	}
	if _, err := c.git.run(ctx, nil, "read-tree", tree); err != nil {
		return nil, nil, err
	}
	c.index, _, err = c.git.listIndex(ctx)
	return nil, c.repo.checkedOutSubmodules(c.index), err
}

// findChanged finds the files that may differ from the index, and the repositories within this one.
func (c *snapshotter) findChanged(ctx context.Context) (changed, nested []string, err error) {
	var others []string
	var modified []Change
	var unwatched listing
	compare := func() error {
		// Git would look into a submodule by running there, under that one's config.
		fields, err := c.git.fields(ctx, nil, "diff-files", "-z", "--raw", "-0", "--ignore-submodules=all")
		modified = parseDeltas(fields)
		return err
	}
	var group errgroup.Group
	group.Go(compare)
	group.Go(func() (err error) {
		others, err = c.git.fields(ctx, nil, "ls-files", "-z", "--others", "--exclude-standard")
		return err
	})
	group.Go(func() (err error) {
		unwatched, err = c.readIndex(ctx)
		return err
	})
	if c.head == "" && !c.hashDiffers() {
		c.head, err = c.repo.commit(ctx, "HEAD")
	}
	if err == nil && c.base != "" && c.prefix == "" {
		var fields []string
		fields, err = c.git.fields(ctx, nil, "diff-index", "--cached", "-z", "--raw", "--diff-filter=u",
			"--ita-invisible-in-index", "--ignore-submodules=none", cmp.Or(c.head, c.repo.format.emptyTree()), "--")
		c.snapshot.staged = parseDeltas(fields)
	}
	if err := cmp.Or(group.Wait(), err); err != nil {
		return nil, nil, err
	}
	if len(unwatched) > 0 {
		// Setting an entry anew clears the marks that tell git not to look at its file.
		if err := cmp.Or(c.git.setEntries(ctx, unwatched, c.repo.format), compare()); err != nil {
			return nil, nil, err
		}
	}
	for _, d := range modified {
		if d.new.mode == 0 {
			c.edits[d.Path] = entry{}
		} else if c.index[d.Path].mode != modeSubmodule {
			changed = append(changed, d.Path)
		}
	}
	own, err := filepath.EvalSymlinks(cacheFolder(c.repo.env)) // in the repository, if that is the home folder
	if err != nil {
		return nil, nil, err
	}
	for _, path := range others {
		switch dir, isRepository := strings.CutSuffix(path, "/"); {
		case realpath.Within(own, c.file(path)):
		case isRepository:
			nested = append(nested, dir)
		default:
			changed = append(changed, path)
		}
	}
	for path, e := range c.index {
		if e.mode == modeSubmodule && c.sparse[path].mode == 0 && c.lstat(path).mode&modeType != modeDir {
			changed = append(changed, path)
		}
	}
	return changed, append(nested, c.repo.checkedOutSubmodules(c.index)...), nil
}

// readIndex fills c.index. It returns the entries whose files git would not
// compare: unmerged, assumed unchanged, or skipped although they are there.
func (c *snapshotter) readIndex(ctx context.Context) (listing, error) {
	index, marks, err := c.git.listIndex(ctx)
	c.index = index
	unwatched := listing{}
	for path, mark := range marks {
		if (mark == 'S' || mark == 's') && c.lstat(path).mode == 0 {
			c.sparse[path] = index[path]
		} else {
			unwatched[path] = index[path]
		}
	}
	return unwatched, err
}

func (c *snapshotter) file(path string) string { return filepath.Join(c.repo.Top, path) }

func (c *snapshotter) lstat(path string) stamp { return stampOf(c.repo.Top, path) }

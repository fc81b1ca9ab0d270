package repo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/singleflight"

	"seconder/internal/wipe"
)

// Snapshot is the user's files at one moment (staged, unstaged and untracked, but
// not ignored), or their index, or a commit. Submodules and nested repositories are
// ordinary folders in it. Its methods may be called concurrently, and take any commit of the
// repository or tree made from this snapshot.
type Snapshot struct {
	Head string // the commit of HEAD or the one that was asked for; "" before the first
	Tree string // the same files give the same tree

	repo           *Repo
	span           Span
	dir            string // scratch files and the snapshot's own objects
	git            git
	stores         []string        // the object stores of the repository and those within it
	nested         []string        // the folders of the repositories within it, outermost first
	submodules     listing         // those that the index records, each at its present commit
	sparse         listing         // files that a sparse checkout leaves out
	placeholders   map[string]Kind // the ids of placeholders
	committedEnv   listing         // env files that have a placeholder in Tree, although Head has them
	staged         []delta         // what is staged, if the snapshot is of a change to the files
	rerunNotebooks []string        // notebooks that differ from Tree only by outputs that their filter strips
	behind         []string        // submodules that are checked out at a commit of neither the base nor Tree

	mu sync.Mutex // guards the fields above while the snapshot is taken; then they stay as they are

	listings     memo[string, listing]
	comparisons  memo[[4]string, []delta]
	refs         memo[Span, map[string]string]
	editTimes    singleflight.Group
	stored       sync.Map // the ids of objects that need not be stored again
	builderFiles sync.Map // the entries of the secret files that a builder wrote, and may see again

	scanning sync.Mutex
	scans    map[scanKey]scanResult
}

// Snapshot records the user's files. The caller closes it.
func (r *Repo) Snapshot(ctx context.Context) (*Snapshot, error) { return r.SnapshotOf(ctx, Span{}) }

// SnapshotOf records the end of a change. Its Tree is the same before and after
// the change is staged or committed. The caller closes it.
func (r *Repo) SnapshotOf(ctx context.Context, span Span) (s *Snapshot, err error) {
	// Git gives up on a file that goes or shrinks while it reads it, and the user may be typing.
	for range 3 {
		if s, err = r.snapshot(ctx, span); err == nil || ctx.Err() != nil {
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("take a snapshot of %q: %w", r.Top, err)
	}
	return s, nil
}

func (r *Repo) snapshot(ctx context.Context, span Span) (*Snapshot, error) {
	dir, err := scratchFolder(r.env)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{
		repo: r, span: span, dir: dir, submodules: listing{}, committedEnv: listing{}, placeholders: map[string]Kind{},
		scans: map[scanKey]scanResult{},
	}
	top := &snapshotter{snapshot: s, repo: r, source: span.source, base: span.Base, head: span.Head}
	if err = os.MkdirAll(filepath.Join(s.objects(), "pack"), 0o700); err == nil {
		s.Tree, err = top.take(ctx)
	}
	if err == nil {
		slices.Sort(s.nested)
		slices.Sort(s.stores)
		s.Head, s.sparse, s.staged, s.git = top.head, top.sparse, top.staged, top.private.reading(s.stores)
		err = s.withholdCommitted(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// withholdCommitted gives the env files that were committed since the base the
// placeholders that they had before the commit.
func (s *Snapshot) withholdCommitted(ctx context.Context) error {
	if base := s.span.Base; base == "" || base == s.Head && len(s.nested) == 0 {
		return nil
	}
	deltas, err := s.compare(ctx, s.span.Base, s.Tree)
	placeholders := listing{}
	for _, d := range deltas {
		if e := d.new; err == nil && s.repo.isEnv(d.path) && e.mode.storable() && e.id != d.old.id && s.placeholders[e.id] == "" && s.sparse[d.path] != e {
			s.committedEnv[d.path] = e
			e.id, err = s.placeholder(Env, e.id)
			placeholders[d.path] = e
		}
	}
	if err == nil && len(placeholders) > 0 {
		s.Tree, err = s.replace(ctx, s.Tree, placeholders)
	}
	return err
}

// Close deletes the snapshot's objects. Its checkouts must be released first.
func (s *Snapshot) Close() error { return wipe.All(s.dir) }

// CopyObjects gives the snapshot its own copy of the objects that only the user's index
// keeps alive. They would be lost to a run if the user staged anew and git pruned them.
func (s *Snapshot) CopyObjects(ctx context.Context) error {
	head, err := s.flatten(ctx, s.Head)
	if err != nil {
		return err
	}
	deltas, err := s.rawDeltas(ctx, head, s.Tree, withFolders)
	if err != nil || len(deltas) == 0 {
		return err
	}
	var ids []string
	for _, d := range append(slices.Clip(deltas), delta{new: entry{modeDir, s.Tree}}) {
		if e := d.new; e.mode != 0 && e.mode != modeSubmodule && s.sparse[d.path] != e {
			if own, _ := lstat(s.objectFile(e.id)); own.mode == 0 {
				ids = append(ids, e.id)
			}
		}
	}
	return s.pack(ctx, ids, s.objects())
}

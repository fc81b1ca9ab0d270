package repo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/singleflight"
)

// Snapshot is the user's files at one moment (staged, unstaged and untracked, but
// not ignored), or their index, or a commit. Submodules and nested repositories are
// ordinary folders in it. Its methods may be called concurrently, and take any commit of the
// repository or tree made from this snapshot.
type Snapshot struct {
	Head string // the commit of HEAD or the one that was asked for; "" before the first
	Tree string // the same files give the same tree

	*store
	span           Span
	tracked        listing         // the index, or the commit's files, with no placeholders
	nested         []string        // the folders of the repositories within it, outermost first
	submodules     listing         // those that the index records, each at its present commit
	sparse         listing         // files that a sparse checkout leaves out
	placeholders   map[string]Kind // the ids of placeholders
	committedEnv   listing         // env files that have a placeholder in Tree, although Head has them
	staged         []Change        // what is staged, if the snapshot is of a change to the files
	rerunNotebooks []string        // notebooks that differ from Tree only by outputs that their filter strips
	behind         []string        // submodules that are checked out at a commit of neither the base nor Tree

	mu sync.Mutex // guards the fields above while the snapshot is taken; then they stay as they are

	listings     memo[string, listing]
	flattened    memo[string, string]
	comparisons  memo[[4]string, []Change]
	refs         memo[Span, map[string]string]
	editTimes    singleflight.Group
	builderFiles sync.Map // the entries of the secret files that a builder wrote, and may see again

	scanning sync.Mutex
	scans    map[scanKey]scanResult
}

func (s *Snapshot) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// Snapshot records the user's files, and knows of no branch. The caller closes it.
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
	store, err := r.newStore()
	if err != nil {
		return nil, err
	}
	s := &Snapshot{
		store: store, span: span, submodules: listing{}, committedEnv: listing{},
		placeholders: map[string]Kind{}, scans: map[scanKey]scanResult{},
	}
	top := &snapshotter{snapshot: s, repo: r, git: s.git, source: span.source, base: span.Base, head: span.Head}
	if s.Tree, err = top.take(ctx); err == nil {
		slices.Sort(s.nested)
		s.Head, s.sparse, s.tracked = top.head, top.sparse, top.index
		if r.hasEnv(top.index) || r.hasEnv(top.edits) {
			err = s.withholdEnv(ctx)
		}
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Base is the commit that the snapshot's change starts from.
func (s *Snapshot) Base() string { return cmp.Or(s.span.Base, s.Head) }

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
	for _, d := range append(slices.Clip(deltas), Change{new: entry{modeDir, s.Tree}}) {
		if e := d.new; e.mode != 0 && e.mode != modeSubmodule && s.sparse[d.Path] != e && stampOf(s.objectFile(e.id)).mode == 0 {
			ids = append(ids, e.id)
		}
	}
	return s.pack(ctx, ids, s.objects())
}

// Uncovered lists the paths of which a commit could hold a version that is neither
// HEAD's nor the snapshot's, so that a verdict on the snapshot says nothing about it.
func (s *Snapshot) Uncovered(ctx context.Context) ([]string, error) {
	apart, _, err := s.stagedApart(ctx)
	paths := slices.Clone(s.behind)
	for _, d := range apart {
		paths = append(paths, d.Path)
	}
	return paths, err
}

// StagedOnly lists the changes that the index holds although their files are as
// in HEAD again. The snapshot's tree has no trace of them, but a commit would.
func (s *Snapshot) StagedOnly(ctx context.Context) ([]Change, error) {
	apart, files, err := s.stagedApart(ctx)
	if err != nil {
		return nil, err
	}
	changes, err := s.changesOf(ctx, s.Head, slices.DeleteFunc(apart, func(d Change) bool { return !s.sameContent(files[d.Path], d.old) }))
	for i := range changes {
		changes[i].Status += " in the index alone"
	}
	return changes, err
}

// stagedApart returns the staged changes that the snapshot's files differ from, and those files.
func (s *Snapshot) stagedApart(ctx context.Context) (apart []Change, files listing, err error) {
	if len(s.staged) > 0 {
		files, err = s.list(ctx, s.Tree)
	}
	return slices.DeleteFunc(slices.Clone(s.staged), func(d Change) bool {
		return s.sameContent(cmp.Or(s.submodules[d.Path], files[d.Path]), d.new)
	}), files, err
}

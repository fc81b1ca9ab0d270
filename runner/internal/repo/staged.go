package repo

import (
	"cmp"
	"context"
	"slices"
)

// Uncovered lists the paths of which a commit could hold a version that is neither
// HEAD's nor the snapshot's, so that a verdict on the snapshot says nothing about it.
func (s *Snapshot) Uncovered(ctx context.Context) ([]string, error) {
	apart, _, err := s.stagedApart(ctx)
	paths := slices.Clone(s.behind)
	for _, d := range apart {
		paths = append(paths, d.path)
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
	changes, err := s.describe(ctx, s.Head, slices.DeleteFunc(apart, func(d delta) bool { return !s.sameContent(files[d.path], d.old) }))
	for i := range changes {
		changes[i].Status += " in the index alone"
	}
	return changes, err
}

// stagedApart returns the staged changes that the snapshot's files differ from, and those files.
func (s *Snapshot) stagedApart(ctx context.Context) (apart []delta, files listing, err error) {
	if len(s.indexed) > 0 {
		files, err = s.list(ctx, s.Tree)
	}
	return slices.DeleteFunc(slices.Clone(s.indexed), func(d delta) bool {
		return s.sameContent(cmp.Or(s.submodules[d.path], files[d.path]), d.new)
	}), files, err
}

// CopyObjects gives the snapshot its own copy of the objects that only the user's index
// keeps alive. They would be lost to a run if the user staged anew and git pruned them.
func (s *Snapshot) CopyObjects(ctx context.Context) error {
	deltas, err := s.compare(ctx, s.Head, s.Tree, "-t")
	if err != nil || len(deltas) == 0 {
		return err
	}
	var ids []byte
	for _, d := range append(deltas, delta{new: entry{modeDir, s.Tree}}) {
		if e := d.new; e.mode != 0 && e.mode != modeSubmodule && s.sparse[d.path] != e {
			if own, _ := lstat(s.objects() + "/" + e.id[:2] + "/" + e.id[2:]); own.mode == 0 {
				ids = append(ids, e.id+"\n"...)
			}
		}
	}
	if len(ids) > 0 {
		_, err = s.git.run(ctx, ids, "pack-objects", "--quiet", "--window=0", "--compression=0", s.objects()+"/pack/pack")
	}
	return err
}

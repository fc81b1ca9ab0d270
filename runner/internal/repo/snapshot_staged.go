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
	changes, err := s.changesOf(ctx, s.Head, slices.DeleteFunc(apart, func(d delta) bool { return !s.sameContent(files[d.path], d.old) }))
	for i := range changes {
		changes[i].Status += " in the index alone"
	}
	return changes, err
}

// stagedApart returns the staged changes that the snapshot's files differ from, and those files.
func (s *Snapshot) stagedApart(ctx context.Context) (apart []delta, files listing, err error) {
	if len(s.staged) > 0 {
		files, err = s.list(ctx, s.Tree)
	}
	return slices.DeleteFunc(slices.Clone(s.staged), func(d delta) bool {
		return s.sameContent(cmp.Or(s.submodules[d.path], files[d.path]), d.new)
	}), files, err
}

package repo

import (
	"context"
	"maps"
	"slices"
)

// StagedOnly lists the changes that the index holds although their files are as
// in HEAD again. The snapshot's tree has no trace of them, but a commit would.
func (s *Snapshot) StagedOnly(ctx context.Context) ([]Change, error) {
	if len(s.unstaged) == 0 {
		return nil, nil
	}
	deltas, err := s.compare(ctx, s.Head, s.Tree)
	if err != nil {
		return nil, err
	}
	staged := maps.Clone(s.unstaged)
	for _, d := range deltas {
		delete(staged, d.path)
	}
	if len(staged) == 0 {
		return nil, nil
	}
	committed, err := s.list(ctx, s.Head)
	if err != nil {
		return nil, err
	}
	deltas = nil
	for _, path := range slices.Sorted(maps.Keys(staged)) {
		if staged[path] != committed[path] {
			deltas = append(deltas, delta{path: path, old: committed[path], new: staged[path]})
		}
	}
	changes, err := s.describe(ctx, deltas)
	for i := range changes {
		changes[i].Status += " in the index alone"
	}
	return changes, err
}

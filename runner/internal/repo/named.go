package repo

import (
	"cmp"
	"context"
	"path"
	"slices"
)

// Named returns the paths of the files that have one of these base names.
func (c *Checkout) Named(names []string) (paths []string) {
	for file := range c.files {
		if slices.Contains(names, path.Base(file)) {
			paths = append(paths, file)
		}
	}
	slices.Sort(paths)
	return paths
}

// Uncommitted returns the paths at which the snapshot differs from HEAD.
func (s *Snapshot) Uncommitted(ctx context.Context) ([]string, error) {
	changed, err := s.Differing(ctx, s.Head, s.Tree)
	added, addedErr := s.Differing(ctx, s.Tree, s.Head)
	return append(changed, added...), cmp.Or(err, addedErr)
}

// Base is the commit that the snapshot's change starts from.
func (s *Snapshot) Base() string { return cmp.Or(s.span.Base, s.Head) }

package repo

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// delta is how one file differs between two trees.
type delta struct {
	path, from string // from is the path before a rename
	old, new   entry
}

// source is where the file is before the change.
func (d delta) source() string { return cmp.Or(d.from, d.path) }

// diffTree lists what differs between two trees, also in a submodule that .gitmodules tells git to ignore.
var diffTree = []string{"diff-tree", "-r", "-z", "--raw", "--ignore-submodules=none"}

// withFolders is the option of rawDeltas that also lists the folders that differ.
const withFolders = "-t"

// rawDeltas compares two trees or commits, of which "" is the empty one. The result is shared and must not be changed.
func (s *Snapshot) rawDeltas(ctx context.Context, from, to, option string) ([]delta, error) {
	if from == to {
		return nil, nil
	}
	empty := s.repo.format.emptyTree()
	args := [...]string{option, "--end-of-options", cmp.Or(from, empty), cmp.Or(to, empty)}
	return s.comparisons.get(args, func() ([]delta, error) {
		fields, err := s.git.fields(ctx, nil, slices.Concat(diffTree, args[:])...)
		return parseDeltas(fields), err
	})
}

// deltas lists the files that differ between two trees, with no renames.
func (s *Snapshot) deltas(ctx context.Context, from, to string) ([]delta, error) {
	deltas, err := s.rawDeltas(ctx, from, to, withFolders)
	return slices.DeleteFunc(slices.Clone(deltas), func(d delta) bool { return cmp.Or(d.old, d.new).mode == modeDir }), err
}

// compare is deltas for commits too.
func (s *Snapshot) compare(ctx context.Context, from, to string) ([]delta, error) {
	from, fromErr := s.flatten(ctx, from)
	to, err := s.flatten(ctx, to)
	if err := cmp.Or(fromErr, err); err != nil {
		return nil, err
	}
	return s.deltas(ctx, from, to)
}

// flatten returns a commit's tree with the files of its submodules in their places, as in the snapshot.
func (s *Snapshot) flatten(ctx context.Context, tree string) (string, error) {
	if len(s.nested) == 0 || tree == s.Tree {
		return tree, nil
	}
	files, err := s.list(ctx, tree)
	if err != nil {
		return "", err
	}
	return s.storeTree(files)
}

// parseDeltas reads git's raw diff format.
func parseDeltas(fields []string) []delta {
	side := func(m, id string) entry {
		if parseMode(m) == 0 {
			return entry{}
		}
		return entry{parseMode(m), id}
	}
	var deltas []delta
	for ; len(fields) >= 2; fields = fields[2:] {
		words := strings.Fields(fields[0][1:]) // two modes, two ids, status
		d := delta{old: side(words[0], words[2]), new: side(words[1], words[3])}
		if words[4][0] == 'R' {
			d.from, fields = fields[1], fields[1:]
		}
		d.path = fields[1]
		deltas = append(deltas, d)
	}
	return deltas
}

// sides returns the files of the deltas as they were and as they are.
func sides(deltas []delta) (before, after listing) {
	before, after = listing{}, listing{}
	for _, d := range deltas {
		before.put(d.source(), d.old)
		after.put(d.path, d.new)
	}
	return before, after
}

// paths lists the files that the deltas touch.
func paths(deltas []delta) []string {
	var list []string
	for _, d := range deltas {
		list = append(list, d.path, d.source())
	}
	slices.Sort(list)
	return slices.Compact(list)
}

package repo

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
)

// list returns the files of a tree or a commit, with those of its submodules in
// their places, as in the snapshot. The result is shared and must not be changed.
func (s *Snapshot) list(ctx context.Context, tree string) (listing, error) {
	return s.listings.get(tree, func() (listing, error) {
		if tree == s.Tree {
			return s.listSnapshot(ctx)
		}
		// Most trees differ little from the snapshot's, and git finds that faster than it lists them.
		deltas, err := s.rawDeltas(ctx, tree, s.Tree, withFolders)
		files, listErr := s.list(ctx, s.Tree)
		if err := cmp.Or(err, listErr); err != nil || len(deltas) == 0 {
			return files, err
		}
		files = maps.Clone(files)
		for _, d := range withoutFolders(deltas) {
			files.put(d.Path, d.old)
		}
		for _, dir := range s.nested {
			if files[dir].mode != modeSubmodule {
				continue
			}
			// If that commit was never fetched, the link stays and all files count as new.
			if inner, err := s.git.listTree(ctx, files[dir].id); err == nil {
				delete(files, dir)
				for file, e := range inner {
					files[dir+"/"+file] = e
				}
			}
		}
		return files, context.Cause(ctx)
	})
}

// listSnapshot lists the snapshot's tree, and notes its folders, which then need not be stored again.
func (s *Snapshot) listSnapshot(ctx context.Context) (listing, error) {
	files, err := s.git.listTree(ctx, "-t", s.Tree)
	for path, e := range files {
		if e.mode == modeDir {
			s.stored.Store(e.id, true)
			delete(files, path)
		}
	}
	return files, err
}

// replace puts files into a tree, in place of whatever is in their way. A zero entry deletes one.
func (s *Snapshot) replace(ctx context.Context, tree string, edits listing) (string, error) {
	files, err := s.list(ctx, tree)
	if err != nil {
		return "", err
	}
	files, written := maps.Clone(files), listing{}
	for file, e := range edits {
		delete(files, file)
		written.put(file, e)
	}
	dirs := folders(written)
	maps.DeleteFunc(files, func(file string, _ entry) bool { return written.clashes(file, dirs) })
	maps.Copy(files, written)
	return s.storeTree(files)
}

// diffTree lists what differs between two trees, also in a submodule that .gitmodules tells git to ignore.
var diffTree = []string{"diff-tree", "-r", "-z", "--raw", "--ignore-submodules=none"}

// withFolders is the option of rawDeltas that also lists the folders that differ.
const withFolders = "-t"

// rawDeltas compares two trees or commits, of which "" is the empty one. The result is shared and must not be changed.
func (s *Snapshot) rawDeltas(ctx context.Context, from, to, option string) ([]Change, error) {
	if from == to {
		return nil, nil
	}
	empty := s.repo.format.emptyTree()
	args := [...]string{option, "--end-of-options", cmp.Or(from, empty), cmp.Or(to, empty)}
	return s.comparisons.get(args, func() ([]Change, error) {
		fields, err := s.git.fields(ctx, nil, slices.Concat(diffTree, args[:])...)
		return parseDeltas(fields), err
	})
}

func withoutFolders(deltas []Change) []Change {
	return slices.DeleteFunc(slices.Clone(deltas), func(d Change) bool { return cmp.Or(d.old, d.new).mode == modeDir })
}

// deltas lists the files that differ between two trees or commits, with no renames.
func (s *Snapshot) deltas(ctx context.Context, from, to string) ([]Change, error) {
	from, fromErr := s.flatten(ctx, from)
	to, err := s.flatten(ctx, to)
	if err := cmp.Or(fromErr, err); err != nil {
		return nil, err
	}
	deltas, err := s.rawDeltas(ctx, from, to, withFolders)
	return withoutFolders(deltas), err
}

// flatten returns a commit's tree with the files of its submodules in their places, as in the snapshot.
func (s *Snapshot) flatten(ctx context.Context, tree string) (string, error) {
	if len(s.nested) == 0 || tree == s.Tree {
		return tree, nil
	}
	return s.flattened.get(tree, func() (string, error) { return s.replace(ctx, tree, nil) })
}

// memo remembers answers, but not errors. Callers that ask the same at once wait for one answer.
type memo[K comparable, V any] struct{ answers sync.Map }

func (m *memo[K, V]) get(key K, find func() (V, error)) (_ V, err error) {
	type answer struct {
		sync.Mutex
		known bool
		value V
	}
	stored, _ := m.answers.LoadOrStore(key, &answer{})
	a := stored.(*answer)
	a.Lock()
	defer a.Unlock()
	if !a.known {
		a.value, err = find()
		a.known = err == nil
	}
	return a.value, err
}

package repo

import (
	"context"
	"maps"
	"slices"
)

// TextFile is a small file, held apart from any tree.
type TextFile struct {
	Path, Text string
	Executable bool
}

// TextFiles returns those of the paths that are regular files of a tree, as Read gives them.
func (s *Snapshot) TextFiles(ctx context.Context, tree string, paths []string) (found []TextFile, err error) {
	files, err := s.list(ctx, tree)
	if err != nil {
		return nil, err
	}
	texts, err := s.Read(ctx, tree, paths)
	for _, path := range slices.Sorted(maps.Keys(texts)) {
		if m := files[path].mode; m.regular() {
			found = append(found, TextFile{path, string(texts[path]), m == modeExecutable})
		}
	}
	return found, err
}

// With returns a tree with these files in it.
func (s *Snapshot) With(ctx context.Context, tree string, files []TextFile) (string, error) {
	added, edits := listing{}, map[string][]byte{}
	for _, file := range files {
		if err := checkPath(file.Path); err != nil {
			return "", err
		}
		id, err := s.store([]byte(file.Text))
		if err != nil {
			return "", err
		}
		if added[file.Path], edits[file.Path] = (entry{modeFile, id}), nil; file.Executable {
			added[file.Path] = entry{modeExecutable, id}
		}
	}
	other, err := s.build(ctx, added)
	if err != nil {
		return "", err
	}
	return s.Compose(ctx, tree, other, edits)
}

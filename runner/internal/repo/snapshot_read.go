package repo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"seconder/artifacts"
)

// readable returns those of the paths that are files of a tree, but for env
// files, placeholders and files that a sparse checkout lacks.
func (s *Snapshot) readable(ctx context.Context, tree string, paths []string) (listing, error) {
	files, err := s.list(ctx, tree)
	found := listing{}
	for _, path := range paths {
		if e := files[path]; e.mode.storable() && !s.isWithheld(path, e) && s.sparse[path] != e {
			found[path] = e
		}
	}
	return found, err
}

// Read returns files of a tree by path, masked. It leaves out absent, env and withheld
// files, and those that a sparse checkout lacks.
func (s *Snapshot) Read(ctx context.Context, tree string, paths []string) (map[string][]byte, error) {
	files, err := s.readable(ctx, tree, paths)
	found, scanErr := s.scan(ctx, files)
	if err := cmp.Or(err, scanErr); err != nil {
		return nil, err
	}
	return s.contents(ctx, files.withMasks(found[0]), unlimited)
}

// Unmasked is Read for the first megabytes of files with their secrets, to be edited and given to Compose. No model may see them.
func (s *Snapshot) Unmasked(ctx context.Context, tree string, paths []string) (map[string][]byte, error) {
	files, err := s.readable(ctx, tree, paths)
	if err != nil {
		return nil, err
	}
	return s.contents(ctx, files, 4<<20)
}

// TextFile is a small file, held apart from any tree.
type TextFile = artifacts.TestFile

// TextFiles returns those of the paths that are regular files of a tree, as Read gives them.
func (s *Snapshot) TextFiles(ctx context.Context, tree string, paths []string) (found []TextFile, err error) {
	files, err := s.list(ctx, tree)
	if err != nil {
		return nil, err
	}
	texts, err := s.Read(ctx, tree, paths)
	for _, path := range slices.Sorted(maps.Keys(texts)) {
		if m := files[path].mode; m.regular() {
			found = append(found, TextFile{Path: path, Text: string(texts[path]), Executable: m == modeExecutable})
		}
	}
	return found, err
}

// Versions returns, by path, a value that changes with a file's content and mode.
func (s *Snapshot) Versions(ctx context.Context, tree string) (map[string]string, error) {
	files, err := s.list(ctx, tree)
	versions := make(map[string]string, len(files))
	for file, e := range files {
		versions[file] = fmt.Sprint(e.mode, e.id)
	}
	return versions, err
}

// Differing lists the files of a tree that another has changed or deleted.
func (s *Snapshot) Differing(ctx context.Context, tree, other string) (files []string, err error) {
	deltas, err := s.deltas(ctx, tree, other)
	for _, d := range deltas {
		if d.old.mode != 0 {
			files = append(files, d.Path)
		}
	}
	return files, err
}

// Uncommitted returns the paths at which the snapshot differs from HEAD.
func (s *Snapshot) Uncommitted(ctx context.Context) ([]string, error) {
	deltas, err := s.deltas(ctx, s.Head, s.Tree)
	return paths(deltas), err
}

// Compose returns a tree with some files replaced: by the given content or,
// where that is nil, by the version in other, which may lack them.
func (s *Snapshot) Compose(ctx context.Context, tree, other string, edits map[string][]byte) (string, error) {
	if len(edits) == 0 {
		return tree, nil
	}
	theirs, err := s.list(ctx, other)
	if err != nil {
		return "", err
	}
	edited := listing{}
	for file, content := range edits {
		e := theirs[file]
		if content != nil {
			if !e.mode.regular() {
				e.mode = modeFile
			}
			if e.id, err = s.storeBlob(content); err != nil {
				return "", err
			}
		}
		edited[file] = e
	}
	return s.replace(ctx, tree, edited)
}

// With returns a tree with these files in it.
func (s *Snapshot) With(ctx context.Context, tree string, files []TextFile) (string, error) {
	if len(files) == 0 {
		return tree, nil
	}
	added := listing{}
	for _, file := range files {
		id, err := s.storeBlob([]byte(file.Text))
		if err := cmp.Or(checkPath(file.Path), err); err != nil {
			return "", err
		}
		if added[file.Path] = (entry{modeFile, id}); file.Executable {
			added[file.Path] = entry{modeExecutable, id}
		}
	}
	return s.replace(ctx, tree, added)
}

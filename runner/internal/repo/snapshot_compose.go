package repo

import (
	"cmp"
	"context"
	"maps"
)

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

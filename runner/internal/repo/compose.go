package repo

import (
	"context"
	"fmt"
	"maps"
)

// Versions returns, by path, a value that changes with a file's content and mode.
func (s *Snapshot) Versions(ctx context.Context, tree string) (map[string]string, error) {
	files, err := s.list(ctx, tree)
	versions := make(map[string]string, len(files))
	for file, e := range files {
		versions[file] = fmt.Sprint(e.mode, e.id)
	}
	return versions, err
}

// Compose returns a tree with some files replaced: by the given content or,
// where that is nil, by the version in other, which may lack them.
func (s *Snapshot) Compose(ctx context.Context, tree, other string, edits map[string][]byte) (string, error) {
	if len(edits) == 0 {
		return tree, nil
	}
	ours, err := s.list(ctx, tree)
	if err != nil {
		return "", err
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
			if e.id, err = s.store(content); err != nil {
				return "", err
			}
		}
		edited.put(file, e)
	}
	files, dirs := maps.Clone(ours), folders(edited)
	maps.DeleteFunc(files, func(file string, _ entry) bool {
		_, isEdited := edits[file]
		return isEdited || edited.clashes(file, dirs)
	})
	maps.Copy(files, edited)
	return s.build(ctx, files)
}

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

// Unmasked returns the first megabytes of files with their secrets, to be edited and given to Compose. No model may see them.
func (s *Snapshot) Unmasked(ctx context.Context, tree string, paths []string) (map[string][]byte, error) {
	files, err := s.list(ctx, tree)
	if err != nil {
		return nil, err
	}
	var wanted []entry
	for _, file := range paths {
		if e := files[file]; e.mode.storable() && !s.secret(file, e) && s.sparse[file] != e {
			wanted = append(wanted, e)
		}
	}
	blobs, contents := map[string][]byte{}, map[string][]byte{}
	err = s.eachBlob(ctx, wanted, 4<<20, func(id string, data []byte) error {
		blobs[id] = data
		return nil
	})
	for _, file := range paths {
		contents[file] = blobs[files[file].id]
	}
	return contents, err
}

// Differing lists the files of a tree that another has changed or deleted.
func (s *Snapshot) Differing(ctx context.Context, tree, other string) (files []string, err error) {
	deltas, err := s.deltas(ctx, tree, other, "--no-renames")
	for _, d := range deltas {
		if d.old.mode != 0 {
			files = append(files, d.path)
		}
	}
	return files, err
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

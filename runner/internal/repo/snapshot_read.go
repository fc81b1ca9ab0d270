package repo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
)

// readable returns those of the paths that are files of a tree, but for env
// files, placeholders and files that a sparse checkout lacks.
func (s *Snapshot) readable(ctx context.Context, tree string, paths []string) (listing, error) {
	files, err := s.list(ctx, tree)
	found := listing{}
	for _, path := range paths {
		if e := files[path]; e.mode.storable() && !s.secret(path, e) && s.sparse[path] != e {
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

// maxLinks is how many links ReadThroughLinks follows for one path.
const maxLinks = 8

// ReadThroughLinks is Read, but gives for a link the file that it leads to. It
// leaves out a link that leads out of the tree, or to a file that Read leaves out.
func (s *Snapshot) ReadThroughLinks(ctx context.Context, tree string, paths []string) (map[string][]byte, error) {
	files, err := s.list(ctx, tree)
	if err != nil {
		return nil, err
	}
	targets := make([]string, len(paths))
	for i, file := range paths {
		if targets[i], err = s.follow(ctx, files, file); err != nil {
			return nil, err
		}
	}
	found, err := s.Read(ctx, tree, targets)
	contents := map[string][]byte{}
	for i, file := range paths {
		if data, ok := found[targets[i]]; ok {
			contents[file] = data
		}
	}
	return contents, err
}

// follow returns the path that a path leads to through the links among the files, or "".
func (s *Snapshot) follow(ctx context.Context, files listing, file string) (string, error) {
	for range maxLinks {
		steps := append(slices.Collect(parents(file)), file)
		i := slices.IndexFunc(steps, func(step string) bool { return files[step].mode == modeLink })
		if i < 0 {
			return file, nil
		}
		link := steps[i]
		targets, err := s.contents(ctx, listing{link: files[link]}, unlimited)
		target := string(targets[link])
		if err != nil || path.IsAbs(target) {
			return "", err
		}
		file = path.Join(path.Dir(link), target, file[len(link):])
	}
	return "", nil
}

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
			files = append(files, d.path)
		}
	}
	return files, err
}

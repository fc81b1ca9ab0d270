package repo

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// listTree lists a tree or a commit, or only the given paths of it.
func (g git) listTree(ctx context.Context, tree string, paths ...string) (listing, error) {
	lines, err := g.fields(ctx, nil, append([]string{"--literal-pathspecs", "ls-tree", "-r", "-z", "--full-tree", "--end-of-options", tree}, paths...)...)
	files := make(listing, len(lines))
	for _, line := range lines {
		meta, file, _ := strings.Cut(line, "\t") // mode, type, id
		files[file] = entry{parseMode(meta[:6]), meta[strings.LastIndexByte(meta, ' ')+1:]}
	}
	return files, err
}

// list returns the files of a tree or a commit, with those of its submodules in
// their places, as in the snapshot. The result is shared and must not be changed.
func (s *Snapshot) list(ctx context.Context, tree string) (listing, error) {
	s.mu.Lock()
	files, known := s.listings[tree]
	s.mu.Unlock()
	if known {
		return files, nil
	}
	files, err := s.git.listTree(ctx, cmp.Or(tree, s.repo.format.emptyTree()))
	if err != nil {
		return nil, err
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
		} else if ctx.Err() != nil {
			return nil, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listings[tree] = files
	return files, nil
}

// workspace makes an empty work tree with an index of the files. Calling done deletes both.
func (s *Snapshot) workspace(files listing) (g git, done func(), err error) {
	dir, err := os.MkdirTemp(s.dir, "work")
	if err != nil {
		return git{}, nil, err
	}
	rows := make(map[string]placed, len(files))
	for file, e := range files {
		rows[file] = placed{entry: e}
	}
	err = writeFiles(dir, map[string][]byte{"tree/": nil, "index": encodeIndex(s.repo.format, rows)})
	return s.git.on(filepath.Join(dir, "tree"), filepath.Join(dir, "index")), func() { os.RemoveAll(dir) }, err
}

// build writes a listing as a tree.
func (s *Snapshot) build(ctx context.Context, files listing) (string, error) {
	g, done, err := s.workspace(files)
	if err != nil {
		return "", err
	}
	defer done()
	return g.line(ctx, "write-tree", "--missing-ok")
}

// export writes files into dir as git checks them out, under the given
// .gitattributes files and no others. It replaces what is in the way, and follows no link.
func (s *Snapshot) export(ctx context.Context, files, attributes listing, dir string) error {
	if len(files) == 0 {
		return nil
	}
	var paths []string
	for file := range files {
		if err := checkPath(file); err != nil {
			return err
		}
		paths = append(paths, file)
	}
	index := listing{}
	maps.Copy(index, attributes)
	maps.Copy(index, files)
	g, done, err := s.workspace(index)
	if err != nil {
		return err
	}
	defer done()
	slices.Sort(paths)
	_, err = g.with("core.symlinks=true").fields(ctx, paths, "checkout-index", "--force", "--prefix="+dir+"/", "-z", "--stdin")
	return err
}

// disarmed returns a name under which git converts a file without obeying it.
func disarmed(file string) string {
	if strings.EqualFold(path.Base(file), ".gitattributes") {
		return file + rand.Text()
	}
	return file
}

// checkPath refuses a path that only a forged tree or patch can hold.
func checkPath(file string) error {
	if !filepath.IsLocal(file) || path.Clean(file) != file || strings.Contains(strings.ToLower("/"+file+"/"), "/.git/") {
		return fmt.Errorf("%q is not a path that git allows; run git fsck", file)
	}
	return nil
}

// delta is how one file differs between two trees.
type delta struct {
	path, from string // from is the path before a rename
	old, new   entry
}

// diffTree lists what differs between two trees, also in a submodule that .gitmodules tells git to ignore.
var diffTree = []string{"diff-tree", "-r", "-z", "--raw", "--ignore-submodules=none"}

// deltas compares two trees.
func (s *Snapshot) deltas(ctx context.Context, from, to string, options ...string) ([]delta, error) {
	fields, err := s.git.fields(ctx, nil, slices.Concat(diffTree, options, []string{"--end-of-options", from, to})...)
	return parseDeltas(fields), err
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

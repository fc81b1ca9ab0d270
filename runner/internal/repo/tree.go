package repo

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// listTree runs git ls-tree -r. Its arguments are a tree or a commit, and perhaps paths.
func (g git) listTree(ctx context.Context, args ...string) (listing, error) {
	lines, err := g.fields(ctx, nil, append([]string{"--literal-pathspecs", "ls-tree", "-r", "-z", "--full-tree"}, args...)...)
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
	return s.listings.get(tree, func() (listing, error) {
		if tree == s.Tree {
			return s.listSnapshot(ctx)
		}
		// Most trees differ little from the snapshot's, and git finds that faster than it lists them.
		deltas, err := s.deltas(ctx, tree, s.Tree)
		files, listErr := s.list(ctx, s.Tree)
		if err := cmp.Or(err, listErr); err != nil || len(deltas) == 0 {
			return files, err
		}
		files = maps.Clone(files)
		for _, d := range deltas {
			files.put(d.path, d.old)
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

// tempWorkTree makes an empty work tree with an index of the files. Calling done deletes both.
func (s *Snapshot) tempWorkTree(files listing) (g git, done func(), err error) {
	dir, err := os.MkdirTemp(s.dir, "work")
	if err != nil {
		return git{}, nil, err
	}
	rows := make(map[string]checkoutFile, len(files))
	for file, e := range files {
		rows[file] = checkoutFile{entry: e}
	}
	err = writeFiles(dir, map[string][]byte{"tree/": nil, "index": encodeIndex(s.repo.format, rows)})
	return s.git.on(filepath.Join(dir, "tree"), filepath.Join(dir, "index")), func() { os.RemoveAll(dir) }, err
}

// storeTree writes a listing as a tree.
func (s *Snapshot) storeTree(files listing) (string, error) {
	return s.storeFolder(files, slices.Sorted(maps.Keys(files)), "")
}

// storeFolder writes the tree of the paths, which all start with the prefix. Whole paths sort as git sorts a tree's names.
func (s *Snapshot) storeFolder(files listing, paths []string, prefix string) (_ string, err error) {
	var tree []byte
	for len(paths) > 0 {
		e, count := files[paths[0]], 1
		name, _, isFolder := strings.Cut(paths[0][len(prefix):], "/")
		if isFolder {
			if files[prefix+name].mode != 0 {
				return "", fmt.Errorf("%q would be both a file and a folder", prefix+name)
			}
			count, _ = slices.BinarySearch(paths, prefix+name+string('/'+1))
			e.mode = modeDir
			if e.id, err = s.storeFolder(files, paths[:count], prefix+name+"/"); err != nil {
				return "", err
			}
		}
		tree, _ = hex.AppendDecode(fmt.Appendf(tree, "%o %s\x00", e.mode, name), []byte(e.id))
		paths = paths[count:]
	}
	return s.storeObject("tree", tree)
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
	g, done, err := s.tempWorkTree(index)
	if err != nil {
		return err
	}
	defer done()
	slices.Sort(paths)
	_, err = g.with("core.symlinks=true").fields(ctx, paths, "checkout-index", "--force", "--prefix="+dir+"/", "-z", "--stdin")
	return err
}

// neutralName renames a .gitattributes file, so that git converts it like any other and does not apply its rules.
func neutralName(file string) string {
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

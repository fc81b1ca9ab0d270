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
	"slices"
	"strings"
)

// tempWorkTree returns a git in an empty work tree, with an index of the files.
func (s *store) tempWorkTree(files listing) git {
	rows := make(map[string]checkoutFile, len(files))
	for file, e := range files {
		rows[file] = checkoutFile{entry: e}
	}
	dir := s.tempName()
	g := s.git.on(dir, dir+".index")
	g.err = cmp.Or(g.err, os.Mkdir(dir, 0o700), os.WriteFile(dir+".index", encodeIndex(s.repo.format, rows), 0o600))
	return g
}

// ignored returns those of the files that are ignored by these .gitignore files and by options of git ls-files.
func (s *store) ignored(ctx context.Context, files listing, rules map[string][]byte, options ...string) (listing, error) {
	if len(files) == 0 || len(options) == 0 {
		return nil, nil
	}
	g := s.tempWorkTree(files)
	g.err = cmp.Or(g.err, writeFiles(g.dir, rules))
	paths, err := g.fields(ctx, nil, append([]string{"ls-files", "-z", "--cached", "--ignored"}, options...)...)
	return files.only(paths), err
}

// storeTree writes a listing as a tree.
func (s *store) storeTree(files listing) (string, error) {
	return s.storeFolder(files, slices.Sorted(maps.Keys(files)), "")
}

// storeSides writes the two sides of a change as trees.
func (s *store) storeSides(before, after listing) (from, to string, err error) {
	from, err = s.storeTree(before)
	to, toErr := s.storeTree(after)
	return from, to, cmp.Or(err, toErr)
}

// storeFolder writes the tree of the paths, which all start with the prefix. Whole paths sort as git sorts a tree's names.
func (s *store) storeFolder(files listing, paths []string, prefix string) (_ string, err error) {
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
func (s *store) export(ctx context.Context, files, attributes listing, dir string) error {
	if len(files) == 0 {
		return nil
	}
	paths, index := slices.Sorted(maps.Keys(files)), maps.Clone(attributes)
	for _, file := range paths {
		if err := checkPath(file); err != nil {
			return err
		}
		index[file] = files[file]
	}
	_, err := s.tempWorkTree(index).with("core.symlinks=true").fields(ctx, paths, "checkout-index", "--force", "--prefix="+dir+"/", "-z", "--stdin")
	return err
}

// neutralName renames a .gitattributes file, so that git converts it like any other and does not apply its rules.
func neutralName(file string) string {
	if strings.EqualFold(path.Base(file), ".gitattributes") {
		return file + rand.Text()
	}
	return file
}

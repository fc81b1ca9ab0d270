package repo

import (
	"fmt"
	"iter"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

// mode is a file's type and permissions, as git and stat(2) write them; 0 is no file.
type mode uint32

const (
	modeType       mode = 0o170000
	modeOther      mode = 0o010000 // a pipe, a socket or a device
	modeDir        mode = 0o040000
	modeRegular    mode = 0o100000
	modeFile       mode = 0o100644
	modeExecutable mode = 0o100755
	modeLink       mode = 0o120000
	modeSubmodule  mode = 0o160000
)

func parseMode(text string) mode {
	m, _ := strconv.ParseUint(text, 8, 32)
	return mode(m)
}

func (m mode) regular() bool { return m&modeType == modeRegular }

// storable reports whether git can hold such a file as a blob.
func (m mode) storable() bool { return m.regular() || m&modeType == modeLink }

// stored drops the permissions that git does not record.
func (m mode) stored() mode {
	switch {
	case !m.regular():
		return m & modeType
	case m&0o100 != 0:
		return modeExecutable
	}
	return modeFile
}

// entry is a file of a tree. The zero entry is no file.
type entry struct {
	mode mode
	id   string
}

// listing is a whole tree, by slash-separated path.
type listing map[string]entry

// put sets or, given the zero entry, deletes a file.
func (l listing) put(file string, e entry) {
	if l[file] = e; e.mode == 0 {
		delete(l, file)
	}
}

// named returns the files with this base name.
func (l listing) named(name string) listing {
	found := listing{}
	for file, e := range l {
		if path.Base(file) == name {
			found[file] = e
		}
	}
	return found
}

// clashes reports whether a file at this path would lie under a file of the
// listing, or in place of one of its folders.
func (l listing) clashes(file string, dirs map[string]bool) bool {
	for dir := range parents(file) {
		if l[dir].mode != 0 {
			return true
		}
	}
	return dirs[file]
}

// folders returns the set of folders that hold the files.
func folders[V any](files map[string]V) map[string]bool {
	dirs := map[string]bool{}
	for file := range files {
		for i := strings.LastIndexByte(file, '/'); i > 0 && !dirs[file[:i]]; i = strings.LastIndexByte(file[:i], '/') {
			dirs[file[:i]] = true
		}
	}
	return dirs
}

// parents yields the folders above a file, from the top down.
func parents(file string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(file) {
			if file[i] == '/' && !yield(file[:i]) {
				return
			}
		}
	}
}

// only returns those of the paths that the listing has.
func (l listing) only(paths []string) listing {
	found := listing{}
	for _, file := range paths {
		found.put(file, l[file])
	}
	return found
}

// checkPath refuses a path that only a forged tree or patch can hold.
func checkPath(file string) error {
	if !filepath.IsLocal(file) || path.Clean(file) != file || strings.Contains(strings.ToLower("/"+file+"/"), "/.git/") {
		return fmt.Errorf("%q is not a path that git allows; run git fsck", file)
	}
	return nil
}

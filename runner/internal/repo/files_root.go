package repo

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// The functions of this file work below a top folder that is not seconder's own, and no link leads them out of it.

// fileContent is one state of a file, with its content. The zero value is no file.
type fileContent struct {
	Mode mode
	Data []byte // of a link, its target
}

// obstacle returns the first thing above a file that is there and is not a folder, or "".
func obstacle(top, file string) string {
	for dir := range parents(file) {
		if m := stampOf(top, dir).mode; m != 0 && m&modeType != modeDir {
			return dir
		}
	}
	return ""
}

// readFile hands a file's content, or a link's target, to read, and returns its mode.
// It follows no link and never waits. Of a folder or a pipe it gives only the mode.
func readFile(top, file string, read func(size int64, content io.Reader) error) (mode, error) {
	root, err := os.OpenRoot(top)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	info, err := root.Lstat(file)
	if obstacle(top, file) != "" || errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	m := modeOf(info)
	if m == modeLink {
		target, err := root.Readlink(file)
		return m, cmp.Or(err, read(int64(len(target)), strings.NewReader(target)))
	} else if !m.regular() {
		return m, nil
	}
	in, err := root.OpenFile(file, os.O_RDONLY|noWait, 0)
	if err != nil {
		return m, err
	}
	defer in.Close()
	if opened, err := in.Stat(); err != nil || !os.SameFile(info, opened) {
		return m, cmp.Or(err, fmt.Errorf("%q was replaced while it was read", file))
	}
	return m, read(info.Size(), io.LimitReader(in, info.Size()))
}

// readContent is readFile for a file that may be held in memory.
func readContent(top, file string) (v fileContent, err error) {
	v.Mode, err = readFile(top, file, func(size int64, content io.Reader) (err error) {
		if size > maxInMemory {
			return fmt.Errorf("%q is larger than %d MB", file, maxInMemory>>20)
		}
		v.Data, err = io.ReadAll(content)
		return err
	})
	return v, err
}

// draftOf names the file that writeFile fills before it takes the place of this one.
func draftOf(file string) string { return path.Join(path.Dir(file), ".seconder-"+pathDigest(file)) }

// writeFile replaces a file in one step, so also without writing through a hard link.
func writeFile(top, file string, m mode, content io.Reader) error {
	if dir := obstacle(top, file); dir != "" {
		return fmt.Errorf("%q is not a folder", dir)
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(path.Dir(file), 0o777); err != nil {
		return err
	}
	draft := draftOf(file)
	if m == modeLink {
		target, err := io.ReadAll(content)
		if err := cmp.Or(err, root.Symlink(string(target), draft)); err != nil {
			return err
		}
		return root.Rename(draft, file)
	}
	out, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, content)
	if err := cmp.Or(err, out.Chmod(fs.FileMode(m&0o777)), out.Close()); err != nil {
		return err
	}
	return root.Rename(draft, file)
}

// remove deletes a file and, as git does, the folders that this empties, other
// than the one that the user is in.
func remove(top, file, current string) error {
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	if info, err := root.Lstat(file); obstacle(top, file) != "" || errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return nil
	}
	if err := root.Remove(file); err != nil {
		return err
	}
	for _, dir := range slices.Backward(slices.Collect(parents(file))) {
		if dir+"/" == current || root.Remove(dir) != nil {
			break
		}
	}
	return nil
}

package repo

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
)

// version is one state of a file, with its content. The zero version is no file.
type version struct {
	Mode mode
	Data []byte // of a link, its target
}

// same reports whether git would see no difference.
func (v version) same(other version) bool {
	return v.Mode.stored() == other.Mode.stored() && bytes.Equal(v.Data, other.Data)
}

// obstacle returns the first thing above a file that is there and is not a folder, or "".
func obstacle(root *os.Root, file string) string {
	for dir := range parents(file) {
		if info, err := root.Lstat(dir); err != nil {
			break
		} else if !info.IsDir() {
			return dir
		}
	}
	return ""
}

// readVersion reads a file, following no link and never waiting. Of a folder or
// a pipe it gives only the mode.
func readVersion(root *os.Root, file string) (version, error) {
	if obstacle(root, file) != "" {
		return version{}, nil
	}
	info, err := root.Lstat(file)
	if errors.Is(err, fs.ErrNotExist) {
		return version{}, nil
	} else if err != nil {
		return version{}, err
	}
	v := version{Mode: modeOf(info)}
	switch {
	case v.Mode == modeLink:
		target, err := root.Readlink(file)
		return version{modeLink, []byte(target)}, err
	case !v.Mode.regular():
		return v, nil
	case info.Size() > maxBlobs:
		return v, fmt.Errorf("%q is larger than %d MB", file, maxBlobs>>20)
	}
	in, err := root.OpenFile(file, os.O_RDONLY|noWait, 0)
	if err != nil {
		return v, err
	}
	defer in.Close()
	if opened, err := in.Stat(); err != nil || !os.SameFile(info, opened) {
		return v, cmp.Or(err, fmt.Errorf("%q was replaced while it was read", file))
	}
	v.Data = make([]byte, info.Size())
	_, err = io.ReadFull(in, v.Data)
	return v, err
}

// writeVersion replaces a file in one step, so also without writing through a hard link.
func writeVersion(root *os.Root, file string, v version) (err error) {
	if dir := obstacle(root, file); dir != "" {
		return fmt.Errorf("%q is not a folder", dir)
	}
	if err := root.MkdirAll(path.Dir(file), 0o777); err != nil {
		return err
	}
	draft := path.Join(path.Dir(file), ".seconder-"+rand.Text())
	if v.Mode == modeLink {
		err = root.Symlink(string(v.Data), draft)
	} else if err = root.WriteFile(draft, v.Data, 0o600); err == nil {
		err = root.Chmod(draft, fs.FileMode(v.Mode&0o777))
	}
	if err == nil {
		err = root.Rename(draft, file)
	}
	if err != nil {
		_ = root.Remove(draft)
	}
	return err
}

// remove deletes a file and, as git does, the folders that this empties, other
// than the one that the user is in.
func remove(root *os.Root, file, current string) error {
	if info, err := root.Lstat(file); obstacle(root, file) != "" || errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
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

//go:build unix

package repo

import (
	"bytes"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// noWait opens a file without following a link or waiting on a pipe.
const noWait = unix.O_NOFOLLOW | unix.O_NONBLOCK

func lstat(path string) (stamp, error) { return statAt(unix.AT_FDCWD, path) }

// lstatIn is faster than lstat, which has the kernel resolve the whole path.
func lstatIn(dir *os.File, name string) (stamp, error) { return statAt(int(dir.Fd()), name) }

func statAt(dir int, name string) (stamp, error) {
	var st unix.Stat_t
	if err := unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return stamp{}, &fs.PathError{Op: "lstat", Path: name, Err: err}
	}
	return stamp{mode(st.Mode), st.Size, st.Mtim.Nano(), st.Ctim.Nano(), int64(st.Ino)}, nil
}

// hasAttributes reports whether a file has extended attributes that its owner can set.
func hasAttributes(path string) bool {
	size, _ := unix.Llistxattr(path, nil)
	if size <= 0 {
		return false
	}
	names := make([]byte, size)
	if _, err := unix.Llistxattr(path, names); err != nil {
		return true
	}
	for name := range bytes.SplitSeq(names, []byte{0}) {
		if len(name) > 0 && !bytes.HasPrefix(name, []byte("security.")) && !bytes.HasPrefix(name, []byte("com.apple.provenance")) {
			return true
		}
	}
	return false
}

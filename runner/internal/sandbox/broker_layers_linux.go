package sandbox

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"seconder/internal/realpath"
	"seconder/internal/wipe"
)

// layerCalls make lent folders act like plain ones at Full. An overlay that a user mounts cannot be
// removed, and renames no folder of its lower layer. The broker only clears the way for the kernel.
func layerCalls() []brokeredCall {
	return append([]brokeredCall{
		{call: unix.SYS_RENAMEAT, serve: beforeRename(pathArg{0, 1})},
		{call: unix.SYS_RENAMEAT2, serve: beforeRename(pathArg{0, 1})},
		{unix.SYS_UNLINKAT, beforeRemoval(pathArg{0, 1}), []match{arg(2, unix.AT_REMOVEDIR)}},
	}, onAmd64(
		brokeredCall{call: sysRename, serve: beforeRename(pathArg{none, 0})},
		brokeredCall{call: sysRmdir, serve: beforeRemoval(pathArg{none, 0})},
	)...)
}

func (l *layout) isLent(m mount) bool {
	return m.Access == copyOnWrite && realpath.Within(l.Dir, m.Path)
}

// lentFolder returns the path of the folder that the caller names, if it is lent or lies in one that is.
func (c *caller) lentFolder(at pathArg) (path string, isMount bool) {
	dir, err := c.holdArg(at, none, false)
	if err != nil {
		return "", false
	}
	var stat unix.Statx_t
	if !c.isLent(c.mountOf(dir.path)) || unix.Statx(dir.fd, "", unix.AT_EMPTY_PATH, unix.STATX_TYPE, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return "", false
	}
	return dir.path, stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}

// beforeRemoval unmounts a lent folder that has been emptied.
func beforeRemoval(at pathArg) func(*caller) error {
	return func(c *caller) error {
		if dir, isMount := c.lentFolder(at); isMount && dir == c.mountOf(dir).Path && isVacant(dir) {
			done := make(chan error)
			go func() { done <- unix.Unmount(dir, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW) }() // on a thread that has capabilities
			<-done
		}
		return errLeftToKernel
	}
}

// beforeRename moves a folder into the upper layer, by making it again out of hard links.
func beforeRename(at pathArg) func(*caller) error {
	return func(c *caller) error {
		dir, isMount := c.lentFolder(at)
		if isMount {
			return unix.EXDEV // mv then copies it.
		} else if dir == "" {
			return errLeftToKernel
		}
		aside := filepath.Join(filepath.Dir(dir), "."+rand.Text())
		err := unix.Rename(dir, aside)
		if errors.Is(err, unix.EXDEV) {
			if err = linkTree(dir, aside); err == nil {
				err = wipe.All(dir)
			}
		}
		// After a failure, the kernel tells the caller why the folder cannot be moved.
		if err == nil {
			_ = unix.Rename(aside, dir)
		} else {
			_ = wipe.All(aside)
		}
		return errLeftToKernel
	}
}

func linkTree(from, to string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		} else if entry.IsDir() {
			return os.Mkdir(to+path[len(from):], 0o755)
		}
		return os.Link(path, to+path[len(from):])
	})
}

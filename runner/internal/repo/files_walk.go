package repo

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"
)

// stamp is what lstat says about a file.
type stamp struct {
	mode                      mode
	size, mtime, ctime, inode int64
}

// untouched reports whether nothing was done to a file between two stamps.
// Every write, chmod and utimes moves the change time, and no program can set it.
// (On tmpfs alone, a write through a memory map may not.)
func (s stamp) untouched(since stamp) bool {
	return s.ctime != 0 && s.ctime == since.ctime && s.inode == since.inode && s.size == since.size
}

// stampOf is lstat with the zero stamp for a file that cannot be found.
func stampOf(path ...string) stamp {
	found, _ := lstat(filepath.Join(path...))
	return found
}

func modeOf(info fs.FileInfo) mode {
	switch perm := mode(info.Mode().Perm()); info.Mode().Type() {
	case 0:
		return modeRegular | perm
	case fs.ModeSymlink:
		return modeLink
	case fs.ModeDir:
		return modeDir | perm
	}
	return modeOther
}

// walk calls visit, one call at a time, for everything under top, and enters the
// folders for which it returns true. It follows no link, and opens up locked folders.
func walk(ctx context.Context, top string, visit func(path string, found stamp) bool) error {
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(min(runtime.NumCPU(), 4))
	var enter func(prefix string, found stamp) error
	enter = func(prefix string, found stamp) error {
		names, stamps, err := readFolder(filepath.Join(top, prefix), found)
		for i := 0; i < len(names) && err == nil; i++ {
			path := prefix + names[i]
			mu.Lock()
			wanted := stamps[i].mode != 0 && visit(path, stamps[i])
			mu.Unlock()
			if wanted && stamps[i].mode&modeType == modeDir {
				if next := func() error { return enter(path+"/", stamps[i]) }; !group.TryGo(next) {
					err = next()
				}
			}
		}
		return cmp.Or(err, ctx.Err())
	}
	found, err := lstat(top)
	if err == nil {
		group.Go(func() error { return enter("", found) })
	}
	return cmp.Or(err, group.Wait())
}

func readFolder(path string, found stamp) (names []string, stamps []stamp, err error) {
	if found.mode&modeType != modeDir {
		return nil, nil, &fs.PathError{Op: "read", Path: path, Err: errors.New("not a folder")}
	}
	if found.mode&0o700 != 0o700 {
		if err := os.Chmod(path, fs.FileMode(found.mode&0o777|0o700)); err != nil {
			return nil, nil, err
		}
	}
	dir, err := os.OpenFile(path, os.O_RDONLY|noWait, 0)
	if err != nil {
		return nil, nil, err
	}
	defer dir.Close()
	names, err = dir.Readdirnames(0)
	stamps = make([]stamp, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		if stamps[i], err = lstatIn(dir, names[i]); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	return names, stamps, err
}

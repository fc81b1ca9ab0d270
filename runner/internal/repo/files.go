package repo

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/google/renameio/v2/maybe"
	"golang.org/x/sync/errgroup"

	"seconder/internal/wipe"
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

// empty deletes all that a folder holds, except the named entries.
func empty(dir string, except ...string) error {
	var doomed []string
	err := walk(context.Background(), dir, func(name string, _ stamp) bool {
		if !slices.Contains(except, name) {
			doomed = append(doomed, name)
		}
		return false
	})
	for _, name := range doomed {
		err = cmp.Or(err, wipe.All(filepath.Join(dir, name)))
	}
	return err
}

// writeFiles makes private files in dir, and folders for the names that end in a slash.
func writeFiles(dir string, files map[string][]byte) error {
	for name, data := range files {
		folder, base := filepath.Split(name)
		err := os.MkdirAll(filepath.Join(dir, folder), 0o700)
		if err == nil && !strings.HasSuffix(name, "/") {
			err = os.WriteFile(filepath.Join(dir, folder, base), data, 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// create writes a private file, which appears only once it is whole.
func create(file string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(file), "tmp_")
	if err != nil {
		return err
	}
	err = cmp.Or(write(draft), draft.Close())
	if err == nil {
		err = os.Rename(draft.Name(), file)
	}
	if err != nil {
		os.Remove(draft.Name())
	}
	return err
}

// createFrom is create for content that is read.
func createFrom(file string, content io.Reader) error {
	return create(file, func(out io.Writer) error {
		_, err := io.Copy(out, content)
		return err
	})
}

// save writes a value in gob, which unlike JSON keeps paths and contents byte for byte.
func save[T any](file string, value T) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(value); err != nil {
		return err
	}
	return maybe.WriteFile(file, data.Bytes(), 0o600)
}

func load[T any](file string) (value T, err error) {
	data, err := os.ReadFile(file)
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&value)
	}
	if err != nil {
		return value, fmt.Errorf("read %q: %w", file, err)
	}
	return value, nil
}

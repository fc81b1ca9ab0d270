//go:build linux || darwin

package sandbox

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
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"seconder/internal/realpath"
	"seconder/internal/wipe"
)

// Below Full nothing can be mounted in the checkout, so it gets copies of the dependency folders. Links
// to them would let file tools write the user's files, and lead a workspace's packages to the user's code.
// Copying takes seconds, so a Box takes over the copies of an earlier one, and replaces all that differs.

// A stamp changes with every change to a file, and no command can set it.
type stamp struct {
	Inode   uint64
	Changed int64
}

// clockTick is longer than the steps in which a file system's clock moves. Within one, a change can keep its stamp.
const clockTick = 20 * time.Millisecond

func stampOf(path string) stamp {
	var stat unix.Stat_t
	_ = unix.Lstat(path, &stat) // The zero stamp is never recorded.
	return stamp{stat.Ino, stat.Ctim.Nano()}
}

// copier makes the Copies equal to the user's folders, less their secrets.
type copier struct {
	*planner
	group *errgroup.Group
	mu    sync.Mutex
	// The stamps of each original and its copy, by the original's path: as an earlier Box began, and now.
	earlier, now map[string][2]stamp
}

func (p *planner) copyDependencies(ctx context.Context) error {
	if p.Copies == nil {
		return nil
	}
	c, list := &copier{planner: p, now: map[string][2]stamp{}}, filepath.Join(p.spare, "stamps")
	saved, _ := os.ReadFile(list)
	_ = gob.NewDecoder(bytes.NewReader(saved)).Decode(&c.earlier) // What it does not vouch for is copied.
	c.group, ctx = errgroup.WithContext(ctx)
	c.group.SetLimit(2 * runtime.NumCPU())
	for _, to := range p.Copies {
		_ = os.Rename(p.spareFor(to), to) // There may be none.
		c.group.Go(func() error { return c.updateFolder(ctx, p.spec.Repository+to[len(p.Checkout):], to) })
	}
	var stamps bytes.Buffer
	err := cmp.Or(c.group.Wait(), gob.NewEncoder(&stamps).Encode(c.now), wipe.All(p.spare), os.Mkdir(p.spare, 0o700), os.WriteFile(list, stamps.Bytes(), 0o600))
	if err != nil {
		return fmt.Errorf("copy the dependency folders into the checkout: %w", err)
	}
	time.Sleep(clockTick)
	return nil
}

func (c *copier) updateFolder(ctx context.Context, from, to string) error {
	err := ctx.Err()
	if info, missing := os.Lstat(to); missing != nil || !info.IsDir() || info.Mode().Perm() != 0o700 {
		err = cmp.Or(err, wipe.All(to), os.Mkdir(to, 0o700))
	}
	entries, _ := os.ReadDir(from) // A command could not list it either.
	if err == nil {
		err = removeOthers(to, entries)
	}
	for _, entry := range entries {
		from, to := filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			if !c.group.TryGo(func() error { return c.updateFolder(ctx, from, to) }) {
				err = c.updateFolder(ctx, from, to)
			}
		case entry.Type() == fs.ModeSymlink:
			err = c.updateLink(from, to)
		case entry.Type().IsRegular() && !c.isSecretFile(from, entry):
			err = c.updateFile(from, to)
		default:
			err = wipe.All(to)
		}
	}
	return err
}

// removeOthers leaves in a folder only the names of these sorted entries.
func removeOthers(dir string, wanted []fs.DirEntry) error {
	found, err := os.ReadDir(dir)
	for _, entry := range found {
		if _, ok := slices.BinarySearchFunc(wanted, entry, func(a, b fs.DirEntry) int { return cmp.Compare(a.Name(), b.Name()) }); !ok {
			err = cmp.Or(err, wipe.All(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

// updateLink makes a link into the repository lead to the same place in the checkout. No other may
// be in the checkout, but one that npm link has made still serves above it.
func (c *copier) updateLink(from, to string) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	} else if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(from), target)
	}
	if !realpath.Within(c.spec.Repository, target) { // It may still be, by another name.
		target = filepath.Join(realpath.Of(filepath.Dir(target)), filepath.Base(target))
	}
	if rel, inside := below(c.spec.Repository, target); inside {
		target, _ = filepath.Rel(filepath.Dir(to), filepath.Join(c.Checkout, rel)) // Both are absolute.
		if now, _ := os.Readlink(to); now == target {
			return nil
		}
		return cmp.Or(wipe.All(to), os.Symlink(target, to))
	}
	if rel, top := below(filepath.Join(c.Checkout, "node_modules"), to); top {
		outer := filepath.Join(c.outerModules(), rel)
		err = cmp.Or(os.MkdirAll(filepath.Dir(outer), 0o700), os.Symlink(target, outer))
	}
	return cmp.Or(err, wipe.All(to))
}

func (c *copier) updateFile(from, to string) error {
	began, stamps := time.Now(), [2]stamp{stampOf(from), stampOf(to)}
	if c.earlier[from] != stamps || stamps[1] == (stamp{}) {
		if err := cmp.Or(wipe.All(to), c.copyFile(from, to)); err != nil {
			return err
		}
		stamps[1] = stampOf(to)
	}
	wholeSeconds := stamps[0].Changed%1e9 == 0 || stamps[1].Changed%1e9 == 0 // Such a clock is too coarse.
	if !holdsPaths(from) && !wholeSeconds && began.Sub(time.Unix(0, stamps[0].Changed)) > clockTick {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.now[from] = stamps
	}
	return nil
}

func (p *planner) copyFile(from, to string) error {
	if !holdsPaths(from) && cloneFile(from, to) == nil {
		return nil
	}
	source, err := os.OpenFile(from, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil //nolint:nilerr // A command could not read it either.
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	var content io.Reader = source
	if holdsPaths(from) && info.Size() < 8<<20 {
		text, err := io.ReadAll(source)
		if err != nil {
			return err
		}
		content = strings.NewReader(p.relocate(filepath.Base(from), string(text)))
	}
	// With O_NONBLOCK, which means nothing to a file, Go saves four system calls on each.
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, content)
	return errors.Join(err, target.Close())
}

// holdsPaths is true of pnpm's scripts and its notes on an installation, which name the repository and the store.
func holdsPaths(file string) bool {
	name := filepath.Base(file)
	return strings.HasSuffix(file, "/.bin/"+name) || strings.HasPrefix(name, ".pnpm-") || name == ".modules.yaml"
}

// relocate changes the paths in one of pnpm's files to those that commands have. A binary stays as it is.
func (p *planner) relocate(name, text string) string {
	if store := pnpmStore(text); name == ".modules.yaml" && store != "" {
		return strings.Replace(text, store, filepath.Join(p.privatePnpmStore(), filepath.Base(store)), 1)
	} else if strings.Contains(text, "\x00") {
		return text
	}
	return strings.NewReplacer(p.spec.Repository+"/", p.Checkout+"/", p.spec.Repository+`"`, p.Checkout+`"`).Replace(text)
}

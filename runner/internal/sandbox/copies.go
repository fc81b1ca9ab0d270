package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"seconder/internal/realpath"
)

// Below Full nothing can be mounted in the checkout, so it gets copies of the dependency folders. Links
// to them would let file tools write the user's files, and lead a workspace's packages to the user's code.

// copyDependencies copies those folders, less their secrets.
func (p *planner) copyDependencies(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * runtime.NumCPU())
	var copyFolder func(from, to string) error
	copyFolder = func(from, to string) error {
		entries, _ := os.ReadDir(from) // A command could not list it either.
		err := errors.Join(ctx.Err(), os.MkdirAll(to, 0o755))
		for _, entry := range entries {
			from, to := filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())
			switch {
			case err != nil:
				return err
			case entry.IsDir() && !group.TryGo(func() error { return copyFolder(from, to) }):
				err = copyFolder(from, to)
			case entry.Type() == fs.ModeSymlink:
				err = p.copyLink(from, to)
			case entry.Type().IsRegular() && !p.isSecretFile(from, entry):
				err = p.copyFile(from, to)
			}
		}
		return err
	}
	for _, to := range p.Copies {
		group.Go(func() error { return copyFolder(p.spec.Repository+to[len(p.Checkout):], to) })
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("copy the dependency folders into the checkout: %w", err)
	}
	return nil
}

// copyLink makes a link into the repository lead to the same place in the checkout. No other may be in the
// checkout, but one that npm link has made still serves above it, where Node looks too and no file tool goes.
func (p *planner) copyLink(from, to string) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	target = realpath.From(filepath.Dir(from), target)
	target = filepath.Join(realpath.Of(filepath.Dir(target)), filepath.Base(target))
	if rel, inside := below(p.spec.Repository, target); inside {
		target, _ = filepath.Rel(filepath.Dir(to), filepath.Join(p.Checkout, rel)) // Both are absolute.
	} else if rel, top := below(filepath.Join(p.Checkout, "node_modules"), to); top {
		to = filepath.Join(p.outerModules(), rel)
		return errors.Join(os.MkdirAll(filepath.Dir(to), 0o700), os.Symlink(target, to))
	} else {
		return nil
	}
	return os.Symlink(target, to)
}

func (p *planner) outerModules() string {
	return filepath.Join(filepath.Dir(p.Checkout), "node_modules")
}

func (p *planner) copyFile(from, to string) error {
	source, err := os.OpenFile(from, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil //nolint:nilerr // A command could not read it either.
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	var content io.Reader = source // The kernel copies a file, and shares its blocks where the file system can.
	// pnpm's scripts and its notes on an installation hold the paths of the repository and of the store.
	if name := filepath.Base(from); info.Size() < 8<<20 && (strings.HasSuffix(from, "/.bin/"+name) || strings.HasPrefix(name, ".pnpm-") || name == ".modules.yaml") {
		text, err := io.ReadAll(source)
		if err != nil {
			return err
		}
		if store := pnpmStore(text); name == ".modules.yaml" && store != "" {
			text = bytes.Replace(text, []byte(store), []byte(filepath.Join(p.privatePnpmStore(), filepath.Base(store))), 1)
		} else if !bytes.Contains(text, []byte{0}) {
			text = []byte(strings.NewReplacer(p.spec.Repository+"/", p.Checkout+"/", p.spec.Repository+`"`, p.Checkout+`"`).Replace(string(text)))
		}
		content = bytes.NewReader(text)
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, content)
	return errors.Join(err, target.Close())
}

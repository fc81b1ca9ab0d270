package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"seconder/internal/realpath"
)

// dependencyNames are folders that package managers fill. Folders such as dist and
// build are left out: a proof could pass on the stale output in them.
var dependencyNames = []string{"node_modules", "bower_components", "vendor", "Pods", "__pypackages__"}

func isCargoTarget(dir string) bool { return exists(dir, ".rustc_info.json") }

func (p *planner) addDependencies() {
	if p.ReadOnly {
		p.addSources()
		return
	}
	for _, rel := range p.spec.IgnoredDirs {
		dir := filepath.Join(p.spec.Repository, rel)
		if slices.Contains(dependencyNames, filepath.Base(dir)) || isVirtualEnv(dir) || p.Level == Full && isCargoTarget(dir) {
			p.lend(filepath.Clean(rel))
		}
	}
}

// lend makes a folder of the user's repository available beside the checkout's files.
func (p *planner) lend(rel string) {
	source, point := filepath.Join(p.spec.Repository, rel), filepath.Join(p.Checkout, rel)
	if inAny(p.lent, rel) || holdsAny(rel, p.lent) || rel == "." || !filepath.IsLocal(rel) || p.resolve(source) != source || !isKind(source, os.ModeDir) {
		return
	}
	p.lent = append(p.lent, rel)
	if p.show(source, readableNoSockets) {
		p.Dependencies = append(p.Dependencies, source)
	}
	switch vacant := isVacant(point); {
	case p.ReadOnly || p.Level == Full && !vacant:
	case p.Level == Full:
		p.check(os.MkdirAll(point, 0o700), p.outdateCargoBuild(source))
		p.Mounts, p.mountPoints = append(p.Mounts, mount{filepath.Join(p.Dir, rel), source, copyOnWrite}), append(p.mountPoints, point)
		p.Dependencies = append(p.Dependencies, filepath.Join(p.Dir, rel))
	case vacant && slices.Contains(dependencyNames, filepath.Base(rel)):
		p.Copies, p.made = append(p.Copies, point), append(p.made, point, p.outerModules())
	default:
		p.installed, p.standIns[point], p.standIns[point+"/lib"] = append(p.installed, source), source, source+"/lib"
		if vacant && p.Level == Reduced && isVirtualEnv(source) {
			p.forwardPrograms(point, source)
		}
	}
}

// isVacant reports whether a mount at point would cover nothing. A builder may
// have put anything on the way there, a link included.
func isVacant(point string) bool {
	if parent := filepath.Dir(point); realpath.Of(parent) != parent || !isKind(parent, os.ModeDir) {
		return false
	}
	if _, err := os.Lstat(point); err != nil {
		return true
	}
	if !isKind(point, os.ModeDir) {
		return false
	}
	entries, err := os.ReadDir(point)
	return err == nil && len(entries) == 0
}

// outdateCargoBuild makes the checkout's Rust sources newer than a lent folder, if that is Cargo's.
// Cargo goes by time, and would take the user's last build for one of these files.
func (p *planner) outdateCargoBuild(lent string) error {
	if !isCargoTarget(lent) {
		return nil
	}
	now := time.Now()
	return filepath.WalkDir(p.Checkout, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !strings.HasSuffix(path, ".rs") {
			return err
		}
		return os.Chtimes(path, now, now)
	})
}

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
	name := filepath.Base(from)
	// pnpm's scripts and its notes on an installation hold the paths of the repository and of the store.
	holdsPaths := strings.HasSuffix(from, "/.bin/"+name) || strings.HasPrefix(name, ".pnpm-") || name == ".modules.yaml"
	if !holdsPaths && cloneFile(from, to) == nil {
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
	if holdsPaths && info.Size() < 8<<20 {
		text, err := io.ReadAll(source)
		if err != nil {
			return err
		}
		content = strings.NewReader(p.relocate(name, string(text)))
	}
	// With O_NONBLOCK, which means nothing to a file, Go saves four system calls on each.
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, content)
	return errors.Join(err, target.Close())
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

package repo

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"seconder/internal/wipe"
)

// CheckoutOptions say what a checkout holds.
type CheckoutOptions struct {
	Tree       string // "" is the snapshot's
	ReadOnly   bool   // a reviewer's: no file that instructs an agent, and every link a plain file
	NoLinksOut bool   // a link that could lead out of the checkout is a plain file
	RealTokens bool   // no model works in it, so source and committed secret files are as they are
}

// Checkout is a disposable copy of a tree, with masks for its secrets. Its git has
// the tree staged, and holds a copy of HEAD's history, less the blobs of secret
// files. Its methods are called one at a time.
//
// Its folder holds:
//
//	work/      the files; .git names git/
//	git/       config, refs, and in extra/ the objects that the history lacks
//	writable/  what git add writes; git/index and git/objects are links into it
//	history/   the packs of the history, which the file "layers" describes
//	spare/     see Spare
//	manifest   how the files were left, so that the next run can tell which to keep
type Checkout struct {
	Work        string
	GitReadable []string // what git in a sandbox needs beside Work, each at this path
	GitWritable []string
	Spare       string // a place for a folder of the sandbox's, which stays with the kept checkout; nothing here makes or checks it

	// Omitted and Ignored name the files and folders that the last Collect left out:
	// for a reason that the user must hear of, and because their own rules ignore them.
	Omitted []Omission
	Ignored []string

	snapshot *Snapshot
	dir      string
	options  CheckoutOptions
	manifest
	masking
	tree    string // the id of manifest.files, or "" if it is not known
	history gitHistory
	refs    map[string]string // as they were made
	tags    []string          // the objects of the annotated ones
}

const (
	manifestFile, historyFile         = "manifest", "layers"
	historyDir, extraDir, writableDir = "history", "git/extra", "writable"
)

// keptNames is all that stays in a checkout's folder between runs.
var keptNames = []string{"work", "spare", manifestFile, historyDir, historyFile}

// Checkout writes a tree into dir, replacing whatever is there. If dir is on the
// file system of the cache folder, it starts from a checkout that an earlier run released.
func (s *Snapshot) Checkout(ctx context.Context, dir string, options CheckoutOptions) (*Checkout, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = cmp.Or(s.repo.takeKept(dir), emptyFolder(dir, keptNames...))
	}
	if err != nil {
		return nil, fmt.Errorf("make a checkout: %w", err)
	}
	c := &Checkout{Work: filepath.Join(dir, "work"), Spare: filepath.Join(dir, "spare"), snapshot: s, dir: dir, options: options}
	var group errgroup.Group
	group.Go(func() error { return cmp.Or(c.makeGit(), c.updateHistory(ctx), c.readRefs(ctx)) })
	group.Go(func() error {
		c.manifest = readManifest(c.path(manifestFile))
		return c.materialize(ctx, cmp.Or(options.Tree, s.Tree))
	})
	if err = group.Wait(); err == nil {
		err = cmp.Or(c.fillGit(ctx), os.WriteFile(c.path("work/.git"), c.gitFile(), 0o600))
	}
	if err != nil {
		_ = wipe.All(dir)
		return nil, fmt.Errorf("make a checkout in %q: %w", dir, err)
	}
	return c, nil
}

func (c *Checkout) path(name string) string { return filepath.Join(c.dir, name) }

// Switch makes the files that differ between two trees as they are in the
// second, and leaves all others alone.
func (c *Checkout) Switch(ctx context.Context, from, to string) error {
	deltas, err := c.snapshot.deltas(ctx, from, to)
	if err != nil || len(deltas) == 0 {
		return err
	}
	files, err := c.snapshot.list(ctx, to)
	if err := cmp.Or(err, c.planMasking(ctx, to, files)); err != nil {
		return err
	}
	missing := listing{}
	for _, d := range deltas {
		if err := remove(c.Work, d.Path, ""); err != nil {
			return fmt.Errorf("switch the checkout: %w", err)
		}
		delete(c.files, d.Path)
		missing.put(d.Path, d.new)
	}
	c.tree, c.saved = "", false
	attributes := files.named(".gitattributes")
	if c.conversion != c.conversionOf(attributes) {
		c.conversion = "" // The files are now converted in two ways, so none can be kept.
	}
	if err := c.write(ctx, missing, attributes); err != nil {
		return fmt.Errorf("switch the checkout: %w", err)
	}
	return c.fillGit(ctx)
}

// Release gives the checkout up, after its last process has ended. The next run
// that takes it deletes all that is not as it was written.
func (c *Checkout) Release() error {
	if c.files == nil {
		return nil
	}
	err := cmp.Or(c.save(c.path(manifestFile)), emptyFolder(c.dir, keptNames...), c.removeUnmasked())
	if c.files = nil; err != nil {
		return wipe.All(c.dir)
	}
	return c.snapshot.repo.keepCheckout(c.dir)
}

// removeUnmasked keeps the user's uncommitted tokens out of the cache folder. Its files may never have been searched for any.
func (c *Checkout) removeUnmasked() (err error) {
	if !c.options.RealTokens {
		return nil
	}
	for path := range c.uncommitted {
		err = cmp.Or(err, remove(c.Work, path, ""))
	}
	return err
}

// hides reports whether a file of the tree stays out of the checkout.
func (c *Checkout) hides(file string, e entry) bool {
	return c.substitutes[file].hidden || c.snapshot.sparse[file] == e || c.options.ReadOnly && instructs(file)
}

// instructions are the names of the files and folders from which an agent's host
// loads instructions, skills, plugins or settings.
var instructions = []string{
	"agents.md", "claude.md", "claude.local.md", "opencode.json", "opencode.jsonc", ".opencode", ".claude", ".agents",
}

func instructs(file string) bool {
	for name := range strings.SplitSeq(file, "/") {
		if slices.ContainsFunc(instructions, func(known string) bool { return strings.EqualFold(name, known) }) {
			return true
		}
	}
	return false
}

// Named returns the paths of the files that have one of these base names.
func (c *Checkout) Named(names []string) (paths []string) {
	for file := range c.files {
		if slices.Contains(names, path.Base(file)) {
			paths = append(paths, file)
		}
	}
	slices.Sort(paths)
	return paths
}

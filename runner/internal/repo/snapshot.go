package repo

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"seconder/internal/wipe"
)

// Snapshot is the user's files at one moment (staged, unstaged and untracked, but
// not ignored), or their index, or a commit. Submodules and nested repositories are
// ordinary folders in it. Its methods may be called concurrently, and take any commit of the
// repository or tree made from this snapshot.
type Snapshot struct {
	Head string // the commit of HEAD or the one that was asked for; "" before the first
	Tree string // the same files give the same tree

	repo       *Repo
	span       Span
	dir        string // scratch files and the snapshot's own objects
	git        git
	stores     []string        // the object stores of the repository and those within it
	nested     []string        // the folders of the repositories within it, outermost first
	submodules listing         // those that the index records, each at its present commit
	sparse     listing         // files that a sparse checkout leaves out
	withheld   map[string]Kind // the ids of placeholders
	committed  listing         // env files that have a placeholder in Tree, although Head has them
	indexed    []delta         // what is staged, if the snapshot is of a change to the files
	rerun      []string        // notebooks that differ from Tree only by outputs that their filter strips
	behind     []string        // submodules that are checked out at a commit of neither the base nor Tree

	mu       sync.Mutex
	listings map[string]listing
	scans    sync.Map // a scan for each scanKey
	own      sync.Map // the entries of the secret files that a builder wrote, and may see again
}

// Snapshot records the user's files. The caller closes it.
func (r *Repo) Snapshot(ctx context.Context) (*Snapshot, error) { return r.SnapshotOf(ctx, Span{}) }

// SnapshotOf records the end of a change. Its Tree is the same before and after
// the change is staged or committed. The caller closes it.
func (r *Repo) SnapshotOf(ctx context.Context, span Span) (s *Snapshot, err error) {
	// Git gives up on a file that goes or shrinks while it reads it, and the user may be typing.
	for range 3 {
		if s, err = r.snapshot(ctx, span); err == nil || ctx.Err() != nil {
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("take a snapshot of %q: %w", r.Top, err)
	}
	return s, nil
}

func (r *Repo) snapshot(ctx context.Context, span Span) (*Snapshot, error) {
	dir, err := scratch(r.env)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{
		repo: r, span: span, dir: dir, submodules: listing{}, committed: listing{}, withheld: map[string]Kind{},
		listings: map[string]listing{},
	}
	top := &capture{snapshot: s, repo: r, source: span.source, base: span.Base, head: span.Head}
	if err = os.MkdirAll(filepath.Join(s.objects(), "pack"), 0o700); err == nil {
		s.Tree, err = top.run(ctx)
	}
	if err == nil {
		slices.Sort(s.nested)
		slices.Sort(s.stores)
		s.Head, s.sparse, s.indexed, s.git = top.head, top.sparse, top.indexed, top.private.reading(s.stores)
		err = s.withholdCommitted(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// withholdCommitted gives the env files that were committed since the base the
// placeholders that they had before the commit.
func (s *Snapshot) withholdCommitted(ctx context.Context) error {
	if base := s.span.Base; base == "" || base == s.Head && len(s.nested) == 0 {
		return nil
	}
	deltas, err := s.compare(ctx, s.span.Base, s.Tree)
	for _, d := range deltas {
		if s.repo.isEnv(d.path) && d.new.mode.storable() && d.new.id != d.old.id && s.withheld[d.new.id] == "" && s.sparse[d.path] != d.new {
			s.committed[d.path] = d.new
		}
	}
	if err != nil || len(s.committed) == 0 {
		return err
	}
	files, err := s.git.listTree(ctx, s.Tree)
	if err != nil {
		return err
	}
	for path, e := range s.committed {
		if e.id, err = s.placeholder(Env, e.id); err != nil {
			return err
		}
		files[path] = e
	}
	s.Tree, err = s.build(ctx, files)
	return err
}

func (s *Snapshot) objects() string { return filepath.Join(s.dir, "objects") }

// Close deletes the snapshot's objects. Its checkouts must be released first.
func (s *Snapshot) Close() error { return wipe.All(s.dir) }

// Read returns files of a tree by path, masked. It leaves out absent, env and withheld
// files, and those that a sparse checkout lacks.
func (s *Snapshot) Read(ctx context.Context, tree string, paths []string) (map[string][]byte, error) {
	files, err := s.list(ctx, tree)
	if err != nil {
		return nil, err
	}
	wanted := listing{}
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		e := files[path]
		return !e.mode.storable() || s.secret(path, e) || s.sparse[path] == e
	})
	for _, path := range paths {
		wanted[path] = files[path]
	}
	if files, err = s.masked(ctx, wanted); err != nil {
		return nil, err
	}
	blobs, err := s.blobs(ctx, slices.Collect(maps.Values(files)))
	if err != nil {
		return nil, err
	}
	contents := map[string][]byte{}
	for _, path := range paths {
		contents[path] = blobs[files[path].id]
	}
	return contents, nil
}

// maxLinks is how many links ReadThroughLinks follows for one path.
const maxLinks = 8

// ReadThroughLinks is Read, but gives for a link the file that it leads to. It
// leaves out a link that leads out of the tree, or to a file that Read leaves out.
func (s *Snapshot) ReadThroughLinks(ctx context.Context, tree string, paths []string) (map[string][]byte, error) {
	files, err := s.list(ctx, tree)
	if err != nil {
		return nil, err
	}
	targets := make([]string, len(paths))
	for i, file := range paths {
		if targets[i], err = s.follow(ctx, files, file); err != nil {
			return nil, err
		}
	}
	found, err := s.Read(ctx, tree, targets)
	contents := map[string][]byte{}
	for i, file := range paths {
		if data, ok := found[targets[i]]; ok {
			contents[file] = data
		}
	}
	return contents, err
}

// follow returns the path that a path leads to through the links among the files, or "".
func (s *Snapshot) follow(ctx context.Context, files listing, file string) (string, error) {
	for range maxLinks {
		steps := append(slices.Collect(parents(file)), file)
		i := slices.IndexFunc(steps, func(step string) bool { return files[step].mode == modeLink })
		if i < 0 {
			return file, nil
		}
		link := steps[i]
		blobs, err := s.blobs(ctx, []entry{files[link]})
		target := string(blobs[files[link].id])
		if err != nil || path.IsAbs(target) {
			return "", err
		}
		file = path.Join(path.Dir(link), target, file[len(link):])
	}
	return "", nil
}

// secret reports whether a file is an env file, or stands for one that is withheld.
func (s *Snapshot) secret(path string, e entry) bool {
	return s.repo.isEnv(path) || s.withheld[e.id] != ""
}

package repo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"seconder/internal/wipe"
)

// Snapshot is the user's files at one moment: staged, unstaged and untracked,
// but not ignored. Submodules and nested repositories are ordinary folders in
// it. Its methods may be called concurrently, and take any commit of the
// repository or tree made from this snapshot.
type Snapshot struct {
	Head string // the commit of HEAD, or "" before the first
	Tree string // the same files give the same tree

	repo       *Repo
	dir        string // scratch files and the snapshot's own objects
	git        git
	stores     []string        // the object stores of the repository and those within it
	nested     []string        // the folders of the repositories within it, outermost first
	submodules listing         // those that the index records, each at its present commit
	sparse     listing         // files that a sparse checkout leaves out
	withheld   map[string]Kind // the ids of placeholders
	unstaged   listing         // what the index has for the files that may differ from it
	staged     []string        // the ids of the env files in the user's index

	mu       sync.Mutex
	listings map[string]listing
	ownEnv   map[entry]bool // env files that a builder wrote, and may see again
}

// Snapshot records the user's files. The caller closes it.
func (r *Repo) Snapshot(ctx context.Context) (s *Snapshot, err error) {
	// Git gives up on a file that goes or shrinks while it reads it, and the user may be typing.
	for range 3 {
		if s, err = r.snapshot(ctx); err == nil || ctx.Err() != nil {
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("take a snapshot of %q: %w", r.Top, err)
	}
	return s, nil
}

func (r *Repo) snapshot(ctx context.Context) (*Snapshot, error) {
	dir, err := scratch(r.env)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{
		repo: r, dir: dir, submodules: listing{}, withheld: map[string]Kind{},
		listings: map[string]listing{}, ownEnv: map[entry]bool{},
	}
	top := &capture{snapshot: s, repo: r}
	if err = os.Mkdir(s.objects(), 0o700); err == nil {
		s.Tree, err = top.run(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	slices.Sort(s.nested)
	slices.Sort(s.stores)
	s.Head, s.sparse, s.unstaged, s.git = top.head, top.sparse, top.unstaged, top.private.reading(s.stores)
	return s, nil
}

func (s *Snapshot) objects() string { return filepath.Join(s.dir, "objects") }

// Close deletes the snapshot's objects. Its checkouts must be released first.
func (s *Snapshot) Close() error { return wipe.All(s.dir) }

// Read returns files of a tree by path. It leaves out absent, env and withheld
// files, and those that a sparse checkout lacks.
func (s *Snapshot) Read(ctx context.Context, tree string, paths []string) (map[string][]byte, error) {
	files, err := s.list(ctx, tree)
	if err != nil {
		return nil, err
	}
	var wanted []entry
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		e := files[path]
		return !e.mode.storable() || s.secret(path, e) || s.sparse[path] == e
	})
	for _, path := range paths {
		wanted = append(wanted, files[path])
	}
	blobs, err := s.blobs(ctx, wanted)
	if err != nil {
		return nil, err
	}
	contents := map[string][]byte{}
	for _, path := range paths {
		contents[path] = blobs[files[path].id]
	}
	return contents, nil
}

// secret reports whether a file is an env file, or stands for one that is withheld.
func (s *Snapshot) secret(path string, e entry) bool {
	return s.repo.isEnv(path) || s.withheld[e.id] != ""
}

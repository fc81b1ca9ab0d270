package repo

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"seconder/artifacts"
)

// objectsSuffix names the file beside a saved patch that a merge works from, since the user's git may drop
// the objects: a line with the ids of the two trees, then a pack of those trees and the blobs in which they differ.
const objectsSuffix = ".objects"

// SavePatch writes the difference between the snapshot and a tree to file, as a
// patch that git apply takes, and beside it all that Merge and Apply need. It
// returns the paths that the patch touches.
func (s *Snapshot) SavePatch(ctx context.Context, to, file string) ([]string, error) {
	var group errgroup.Group
	group.Go(func() error {
		return s.git.toFile(ctx, file, "diff-tree", "-r", "--patch", "--binary", "--full-index", "--find-renames", "--end-of-options", s.Tree, to)
	})
	deltas, err := s.deltas(ctx, s.Tree, to)
	if err == nil {
		group.Go(func() error { return s.saveMaskedPatch(ctx, deltas, file+maskedSuffix) })
		err = s.saveObjects(ctx, to, deltas, file+objectsSuffix)
	}
	if err := cmp.Or(err, group.Wait()); err != nil {
		return nil, fmt.Errorf("save the patch: %w", err)
	}
	return paths(deltas), nil
}

func (s *Snapshot) saveObjects(ctx context.Context, to string, deltas []Change, file string) error {
	wanted, err := s.git.run(ctx, nil, "rev-list", "--objects", "--no-object-names", "--filter=blob:none", "--end-of-options", s.Tree, to)
	if err != nil {
		return err
	}
	for _, d := range deltas {
		for _, e := range []entry{d.old, d.new} {
			if e.mode.storable() {
				wanted = append(wanted, e.id+"\n"...)
			}
		}
	}
	return s.git.streaming().stream(ctx, wanted, func(out *bufio.Reader) error {
		return createFrom(file, io.MultiReader(strings.NewReader(s.Tree+" "+to+"\n"), out))
	}, "pack-objects", "--quiet", "--stdout", "--depth=0", "--compression=0")
}

// loadPatch adds a saved patch's objects to the snapshot's, and returns the trees before and after it.
func (s *Snapshot) loadPatch(ctx context.Context, file string) (base, built string, err error) {
	in, err := os.Open(file + objectsSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return s.loadFormat1Patch(ctx, file)
	} else if err != nil {
		return "", "", err
	}
	defer in.Close()
	pack := filepath.Join(s.objects(), "pack", "pack-"+rand.Text()+".pack")
	if _, err = fmt.Fscanln(in, &base, &built); err == nil {
		err = createFrom(pack, in)
	}
	if err == nil {
		_, err = s.git.streaming().run(ctx, nil, "index-pack", pack)
	}
	if err != nil {
		return "", "", fmt.Errorf("read %q: %w", in.Name(), err)
	}
	return base, built, nil
}

// maskedSuffix names the copy of a patch with masks for its secrets. The patch itself must keep them, or it would not apply.
const maskedSuffix = ".masked"

// saveMaskedPatch writes that copy, if the files of the patch hold any secret.
func (s *Snapshot) saveMaskedPatch(ctx context.Context, deltas []Change, file string) error {
	before, after := sides(deltas)
	found, err := s.scan(ctx, before, after)
	if err != nil || len(found[0])+len(found[1]) == 0 {
		return err
	}
	from, to, err := s.maskedTrees(ctx, before, after)
	if err != nil {
		return err
	}
	return s.git.toFile(ctx, file, "diff-tree", "-r", "--patch", "--find-renames", from, to)
}

// MaskedPatch returns the file that a report may show of a saved patch.
func MaskedPatch(file string) string {
	if stampOf(file+maskedSuffix).mode != 0 {
		return file + maskedSuffix
	}
	return file
}

// FileStat says what happens to one file.
type FileStat = artifacts.FileStat

// Stat lists, in order of path, the files in which a tree differs from the snapshot.
func (s *Snapshot) Stat(ctx context.Context, to string) ([]FileStat, error) {
	deltas, err := s.deltas(ctx, s.Tree, to)
	stats, statErr := s.stat(ctx, deltas)
	return stats, cmp.Or(err, statErr)
}

// stat counts the lines of each delta, in order of path.
func (s *store) stat(ctx context.Context, deltas []Change) (stats []FileStat, err error) {
	from, to, err := s.storeSides(sides(deltas))
	if err != nil {
		return nil, err
	}
	rows, err := s.git.countLines(ctx, "--no-renames", from, to)
	counts := map[string]lineCount{}
	for _, row := range rows {
		counts[row.path] = row
	}
	for _, d := range slices.SortedFunc(slices.Values(deltas), byPath) {
		count := cmp.Or(counts[d.Path], lineCount{added: new(0), deleted: new(0)}) // Git passes over most permissions.
		stats = append(stats, FileStat{Path: d.Path, Status: d.Status, Added: count.added, Deleted: count.deleted})
	}
	return stats, err
}

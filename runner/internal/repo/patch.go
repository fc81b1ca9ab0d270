package repo

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2/maybe"
	"golang.org/x/sync/errgroup"
)

// objectsSuffix names the file beside a saved patch that a merge works from, since the user's git may drop
// the objects: a line with the ids of the two trees, then a pack of those trees and the blobs in which they differ.
const objectsSuffix = ".objects"

// paths lists the files that the deltas touch.
func paths(deltas []delta) []string {
	var list []string
	for _, d := range deltas {
		list = append(list, d.path, d.source())
	}
	slices.Sort(list)
	return slices.Compact(list)
}

// SavePatch writes the difference between the snapshot and a tree to file, as a
// patch that git apply takes, and beside it all that Merge and Apply need. It
// returns the paths that the patch touches.
func (s *Snapshot) SavePatch(ctx context.Context, to, file string) ([]string, error) {
	var group errgroup.Group
	group.Go(func() error {
		return s.git.stream(ctx, nil, func(out *bufio.Reader) error { return create(file, out) },
			"diff-tree", "-r", "--patch", "--binary", "--full-index", "--find-renames", "--end-of-options", s.Tree, to)
	})
	deltas, err := s.deltas(ctx, s.Tree, to, "--no-renames")
	group.Go(func() error { return s.saveMaskedPatch(ctx, deltas, file) })
	wanted, listErr := s.git.run(ctx, nil, "rev-list", "--objects", "--no-object-names", "--filter=blob:none", "--end-of-options", s.Tree, to)
	for _, d := range deltas {
		for _, e := range []entry{d.old, d.new} {
			if e.mode.storable() {
				wanted = append(wanted, e.id+"\n"...)
			}
		}
	}
	packErr := s.git.streaming().stream(ctx, wanted, func(out *bufio.Reader) error {
		return create(file+objectsSuffix, io.MultiReader(bytes.NewBufferString(s.Tree+" "+to+"\n"), out))
	}, "pack-objects", "--quiet", "--stdout", "--depth=0", "--compression=0")
	if err := cmp.Or(err, listErr, packErr, group.Wait()); err != nil {
		return nil, fmt.Errorf("save the patch: %w", err)
	}
	return paths(deltas), nil
}

// streaming returns a git that passes large blobs along in pieces. It must not diff them: it would call them binary.
func (g git) streaming() git {
	return g.with("core.bigFileThreshold=4m", "core.packedGitWindowSize=8m", "core.packedGitLimit=32m")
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
		err = create(pack, in)
	}
	if err == nil {
		_, err = s.git.streaming().run(ctx, nil, "index-pack", pack)
	}
	if err != nil {
		return "", "", fmt.Errorf("read %q: %w", in.Name(), err)
	}
	return base, built, nil
}

// create writes a private file, which appears only once it is whole.
func create(file string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(file), "tmp_")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = io.Copy(draft, content)
	if err := cmp.Or(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), file)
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

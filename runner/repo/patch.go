package repo

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"slices"

	"github.com/google/renameio/v2/maybe"
	"golang.org/x/sync/errgroup"
)

// editsSuffix names the file beside a saved patch that holds its edits whole,
// since the user's git may drop the objects that it was made from.
const editsSuffix = ".blobs"

// edit is a change to one file, with both contents.
type edit struct {
	Path          string
	From          string // the path before a rename
	Before, After version
	Unique        bool // no other file had the content of Before, so one that has it now is this file, moved
}

// edits returns the difference of two trees.
func (s *Snapshot) edits(ctx context.Context, from, to string) ([]edit, error) {
	deltas, err := s.deltas(ctx, from, to, "--find-renames")
	if err != nil {
		return nil, err
	}
	base, err := s.list(ctx, from)
	if err != nil {
		return nil, err
	}
	var files []entry
	for _, d := range deltas {
		files = append(files, d.old, d.new)
	}
	blobs, err := s.blobs(ctx, files)
	edits, owners := make([]edit, len(deltas)), base.owners(files)
	for i, d := range deltas {
		edits[i] = edit{d.path, d.from, version{d.old.mode, blobs[d.old.id]}, version{d.new.mode, blobs[d.new.id]}, owners[d.old.id] != ""}
	}
	return edits, err
}

// paths lists the files that the edits touch.
func paths(edits []edit) []string {
	var list []string
	for _, e := range edits {
		if list = append(list, e.Path); e.From != "" {
			list = append(list, e.From)
		}
	}
	slices.Sort(list)
	return slices.Compact(list)
}

// SavePatch writes the difference between the snapshot and a tree to file, as a
// patch that git apply takes, and beside it all that Merge and Apply need. It
// returns the paths that the patch touches.
func (s *Snapshot) SavePatch(ctx context.Context, to, file string) ([]string, error) {
	var patch []byte
	var group errgroup.Group
	group.Go(func() (err error) {
		patch, err = s.git.run(ctx, nil, "diff-tree", "-r", "--patch", "--binary", "--full-index", "--find-renames", "--end-of-options", s.Tree, to)
		return err
	})
	edits, err := s.edits(ctx, s.Tree, to)
	if err = cmp.Or(err, group.Wait()); err == nil {
		err = save(file+editsSuffix, edits)
	}
	if err == nil {
		err = maybe.WriteFile(file, patch, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("save the patch: %w", err)
	}
	return paths(edits), nil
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

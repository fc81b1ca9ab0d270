package repo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
)

// ConflictError names the files in which two changes collide.
type ConflictError struct {
	Paths  []string
	Marked []string // those of them that Apply wrote with conflict markers; it left the others alone
}

func (e *ConflictError) Error() string {
	const most = 20
	var names []string
	for _, path := range e.Paths[:min(len(e.Paths), most)] {
		names = append(names, strconv.Quote(path))
	}
	if len(e.Paths) > most {
		names = append(names, fmt.Sprintf("and %d more", len(e.Paths)-most))
	}
	return "conflict in " + strings.Join(names, ", ")
}

// result is how the merge of one file went.
type result int

const (
	clean   result = iota
	marked         // the content holds conflict markers
	refused        // the conflict cannot be written into the file
)

// outcome is the edit that takes a file from our version to the merged one.
type outcome struct {
	edit
	result result
}

// source is where the file is before the edit.
func (e edit) source() string { return cmp.Or(e.From, e.Path) }

// conflicts returns a *ConflictError if any outcome is not clean.
func conflicts(outcomes []outcome) error {
	var edits []edit
	for _, o := range outcomes {
		if o.result != clean {
			edits = append(edits, o.edit)
		}
	}
	if len(edits) == 0 {
		return nil
	}
	return &ConflictError{Paths: paths(edits)}
}

// Merge returns the snapshot's tree with a saved patch merged into it, or a *ConflictError.
func (s *Snapshot) Merge(ctx context.Context, file string) (string, error) {
	edits, err := load[[]edit](file + editsSuffix)
	if err != nil {
		return "", err
	}
	return s.mergeInto(ctx, s.Tree, edits)
}

// Rebase returns onto with the difference of two trees merged into it. A file
// in which they collide is taken whole from to, so that no work is lost.
func (s *Snapshot) Rebase(ctx context.Context, from, to, onto string) (string, error) {
	if from == onto {
		return to, nil
	}
	edits, err := s.edits(ctx, from, to)
	if err != nil {
		return "", err
	}
	tree, err := s.mergeInto(ctx, onto, edits)
	conflict, ok := errors.AsType[*ConflictError](err)
	if !ok {
		return tree, err
	}
	ours, oursErr := s.list(ctx, onto)
	theirs, theirsErr := s.list(ctx, to)
	if err := cmp.Or(oursErr, theirsErr); err != nil {
		return "", err
	}
	files, taken := maps.Clone(ours), map[string]bool{}
	for _, path := range conflict.Paths {
		files.put(path, theirs[path])
		taken[path] = true
	}
	dirs := folders(files)
	if slices.ContainsFunc(conflict.Paths, func(path string) bool { return files[path].mode != 0 && files.clashes(path, dirs) }) {
		return to, nil // A file has become a folder, or the reverse.
	}
	if onto, err = s.build(ctx, files); err != nil {
		return "", err
	}
	return s.mergeInto(ctx, onto, slices.DeleteFunc(edits, func(e edit) bool { return taken[e.Path] }))
}

func (s *Snapshot) mergeInto(ctx context.Context, tree string, edits []edit) (string, error) {
	outcomes, files, err := s.merge(ctx, tree, edits)
	if err := cmp.Or(err, conflicts(outcomes)); err != nil {
		return "", err
	}
	for _, o := range outcomes {
		if o.After.Mode == 0 {
			continue
		}
		if _, err := s.store(o.After.Data); err != nil {
			return "", err
		}
		s.noteOwn(o.Path, files[o.Path])
	}
	return s.build(ctx, files)
}

// merge merges edits into a tree. It returns the outcome for each file that
// this changes or should have, and the files that result, whose blobs it does not store.
func (s *Snapshot) merge(ctx context.Context, tree string, edits []edit) ([]outcome, listing, error) {
	ours, err := s.list(ctx, tree)
	if err != nil {
		return nil, nil, err
	}
	s.followMoves(edits, ours)
	var wanted []entry
	for _, path := range paths(edits) {
		if err := checkPath(path); err != nil {
			return nil, nil, err
		}
		wanted = append(wanted, ours[path])
	}
	blobs, err := s.blobs(ctx, wanted)
	if err != nil {
		return nil, nil, err
	}
	var outcomes []outcome
	files := maps.Clone(ours)
	for _, e := range edits {
		o := outcome{edit: edit{Path: e.Path}}
		if ours[e.From].mode != 0 {
			o.From = e.From // Otherwise the rename has been made already.
		}
		our := ours[o.source()]
		o.Before = version{our.mode, blobs[our.id]}
		switch {
		case e.From != "" && (o.From != "") == (ours[e.Path].mode != 0):
			o.result = refused // Both names are taken, or neither.
		case our.mode != 0 && s.secret(o.source(), our):
			if s.standsFor(our, e.After) {
				continue
			}
			o.result = refused
		default:
			if o.After, o.result, err = s.git.mergeVersions(ctx, e.Before, o.Before, e.After); err != nil {
				return nil, nil, err
			}
		}
		if o.result != refused {
			if o.From == "" && o.After.same(o.Before) {
				continue
			}
			delete(files, o.source())
			files.put(o.Path, entry{o.After.Mode, s.repo.format.blobID(o.After.Data)})
		}
		outcomes = append(outcomes, o)
	}
	dirs := folders(files)
	for i, o := range outcomes {
		if o.After.Mode != 0 && files.clashes(o.Path, dirs) {
			outcomes[i].result = refused
		}
	}
	return outcomes, files, nil
}

// followMoves redirects the edits of files that we have moved, and not changed.
func (s *Snapshot) followMoves(edits []edit, ours listing) {
	gone := map[int]entry{}
	for i, e := range edits {
		if e.Unique && e.From == "" && e.After.Mode != 0 && len(e.Before.Data) > 0 && ours[e.Path].mode == 0 {
			gone[i] = entry{e.Before.Mode, s.repo.format.blobID(e.Before.Data)}
		}
	}
	if len(gone) == 0 {
		return
	}
	owners, taken := ours.owners(slices.Collect(maps.Values(gone))), paths(edits)
	for i, e := range gone {
		if _, isTaken := slices.BinarySearch(taken, owners[e.id]); owners[e.id] != "" && !isTaken {
			edits[i].Path = owners[e.id]
		}
	}
}

// mergeVersions merges the change from base to theirs into ours.
func (g git) mergeVersions(ctx context.Context, base, ours, theirs version) (version, result, error) {
	if !ours.Mode.regular() || !theirs.Mode.regular() {
		switch {
		case ours.same(theirs) || base.same(theirs):
			return ours, clean, nil
		case base.same(ours):
			return theirs, clean, nil
		}
		return version{}, refused, nil
	}
	merged := ours
	if theirs.Mode.stored() != base.Mode.stored() {
		merged.Mode = theirs.Mode
	}
	switch {
	case bytes.Equal(ours.Data, theirs.Data) || base.Mode.regular() && bytes.Equal(base.Data, theirs.Data):
		return merged, clean, nil
	case base.Mode.regular() && bytes.Equal(base.Data, ours.Data):
		return version{merged.Mode, theirs.Data}, clean, nil
	case slices.ContainsFunc([][]byte{base.Data, ours.Data, theirs.Data}, isBinary):
		return version{}, refused, nil
	}
	dir, err := os.MkdirTemp(g.dir, "merge")
	if err != nil {
		return version{}, refused, err
	}
	defer os.RemoveAll(dir)
	if err := writeFiles(dir, map[string][]byte{"yours": ours.Data, "base": base.Data, "seconder": theirs.Data}); err != nil {
		return version{}, refused, err
	}
	g.dir = dir
	merged.Data, err = g.run(ctx, nil, "merge-file", "--stdout", "yours", "base", "seconder")
	if count := exitCode(err); count > 0 && count < 128 {
		return merged, marked, nil
	}
	return merged, clean, err
}

// isBinary judges as git does, and counts what an LFS pointer stands for as binary.
func isBinary(data []byte) bool {
	return bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0 || isPointer(data)
}

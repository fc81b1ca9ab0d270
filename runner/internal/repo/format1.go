package repo

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// format1Edit is a change to one file as format 1 stores it, with both contents.
type format1Edit struct {
	Path          string
	From          string // the path before a rename
	Before, After fileContent
	Unique        bool // no other file had the content of Before, so one that has it now is this file, moved
}

// loadFormat1Patch is loadPatch for a list of edits. The snapshot's files stand in for those that it does not touch.
func (s *Snapshot) loadFormat1Patch(ctx context.Context, file string) (base, built string, err error) {
	edits, err := load[[]format1Edit](file + ".blobs")
	ours, listErr := s.list(ctx, s.Tree)
	if err := cmp.Or(err, listErr); err != nil {
		return "", "", err
	}
	before, after, touched, moved := listing{}, listing{}, listing{}, map[string]bool{}
	for _, e := range edits {
		source := cmp.Or(e.From, e.Path)
		if err := cmp.Or(checkPath(e.Path), checkPath(source), s.storeInto(before, source, e.Before), s.storeInto(after, e.Path, e.After)); err != nil {
			return "", "", err
		}
		touched[e.Path], touched[source] = entry{mode: modeFile}, entry{mode: modeFile}
		moved[before[source].id] = e.Unique && ours[source].mode == 0
	}
	dirs := folders(touched)
	rest := maps.Clone(ours)
	maps.DeleteFunc(rest, func(path string, e entry) bool {
		return touched[path].mode != 0 || touched.clashes(path, dirs) || moved[e.id]
	})
	maps.Copy(before, rest)
	maps.Copy(after, rest)
	return s.storeSides(before, after)
}

// storeInto stores some content, if it is a file, and puts it into a listing.
func (s *Snapshot) storeInto(files listing, path string, v fileContent) error {
	id, err := s.storeBlob(v.Data)
	files.put(path, entry{v.Mode.stored(), id})
	return err
}

// migrate turns each undo file, a list of edits for each apply, into a log. A file's name
// has only the digest of its work tree, which is known if it is the origin or this one.
func (l UndoLogs) migrate(format objectFormat, top string) error {
	for _, file := range l.named("-") {
		applied, err := load[[][]format1Edit](file)
		if err != nil {
			return err
		}
		var log undoLog
		name := strings.TrimPrefix(file, l.Prefix+"-")
		for _, top := range []string{l.Origin, top} {
			if pathDigest(top) == name {
				log.Top, log.Inode = top, stampOf(top).inode
			}
		}
		copies := map[string][]byte{}
		keep := func(v fileContent) (f fileState) {
			if v.Mode != 0 {
				f = fileState{v.Mode, format.blobID(v.Data)}
				copies[f.ID] = v.Data
			}
			return f
		}
		for _, e := range slices.Concat(applied...) {
			log.Applied = append(log.Applied, swap{e.Path, keep(e.Before), keep(e.After), e.Before.Mode != 0})
		}
		dir := l.Prefix + "." + name
		if err := cmp.Or(writeFiles(dir, copies), save(filepath.Join(dir, logFile), log)); err != nil {
			return err
		}
		if err := os.Remove(file); err != nil {
			return err
		}
	}
	return nil
}

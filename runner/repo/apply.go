package repo

import (
	"context"
	"errors"
	"os"
	"slices"
)

// ErrNotApplied is Undo's answer for a patch that Apply has not written.
var ErrNotApplied = errors.New("this patch is not applied here, so there is nothing to undo")

// Apply merges a saved patch three-way into the user's files, and returns those
// that it changed: none, if the patch is there already. On a conflict it returns
// a *ConflictError and changes nothing; with markers it also writes all that it can.
// It notes what it did in a file, one for each work tree, whose name starts with journal.
func (r *Repo) Apply(ctx context.Context, file, journal string, markers bool) ([]string, error) {
	edits, err := load[[]edit](file + editsSuffix)
	if err != nil {
		return nil, err
	}
	w, err := r.lockFiles(ctx, journal)
	if err != nil {
		return nil, err
	}
	defer w.close()
	s, err := r.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	outcomes, _, err := s.merge(ctx, s.Tree, edits)
	if err == nil {
		err = s.convert(ctx, w.root, outcomes)
	}
	if err != nil {
		return nil, err
	}
	w.refuseBlocked(outcomes)
	conflict, _ := errors.AsType[*ConflictError](conflicts(outcomes))
	if conflict != nil && !markers {
		return nil, conflict
	}
	swaps := toSwaps(outcomes)
	if len(swaps) > 0 {
		// Recorded first, so that Undo can also take back an Apply that was killed.
		if err := save(w.journal, append(w.applied, swaps)); err != nil {
			return nil, err
		}
		if restored, err := w.swap(swaps); err != nil {
			if restored {
				_ = w.saveJournal(w.applied)
			}
			return nil, err
		}
	}
	if conflict == nil {
		return paths(swaps), nil
	}
	for _, o := range outcomes {
		if o.result == marked {
			conflict.Marked = append(conflict.Marked, o.Path)
		}
	}
	return paths(swaps), conflict
}

// Undo takes back every Apply of a journal, and returns the files that it
// changed. It keeps later edits, or returns a *ConflictError and changes nothing.
func (r *Repo) Undo(ctx context.Context, journal string) ([]string, error) {
	w, err := r.lockFiles(ctx, journal)
	if err != nil {
		return nil, err
	}
	defer w.close()
	if len(w.applied) == 0 {
		return nil, ErrNotApplied
	}
	dir, err := scratch(r.env)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	g, err := r.privateGit(dir, r.format, dir)
	if err != nil {
		return nil, err
	}
	var outcomes []outcome
	places := map[string]int{}
	for _, edits := range slices.Backward(w.applied) {
		for _, e := range edits {
			if _, seen := places[e.Path]; !seen {
				now, err := w.read(e.Path)
				if err != nil {
					return nil, err
				}
				places[e.Path], outcomes = len(outcomes), append(outcomes, outcome{edit: edit{Path: e.Path, Before: now, After: now}})
			}
			if o := &outcomes[places[e.Path]]; o.result == clean {
				if o.After, o.result, err = g.mergeVersions(ctx, e.After, o.After, e.Before); err != nil {
					return nil, err
				}
			}
		}
	}
	outcomes = slices.DeleteFunc(outcomes, func(o outcome) bool { return o.result == clean && o.After.same(o.Before) })
	w.refuseBlocked(outcomes)
	if err := conflicts(outcomes); err != nil {
		return nil, err
	}
	swaps := toSwaps(outcomes)
	if _, err := w.swap(swaps); err != nil {
		return nil, err
	}
	return paths(swaps), w.saveJournal(nil)
}

// toSwaps returns the edits that can be written, with no renames. Only a deletion
// that makes room comes before the writes, so that no folder is deleted and made again.
func toSwaps(outcomes []outcome) []edit {
	var deletions, writes []edit
	for _, o := range outcomes {
		if o.result == refused {
			continue
		}
		if o.From != "" || o.After.Mode == 0 {
			deletions = append(deletions, edit{Path: o.source(), Before: o.Before})
			o.Before = version{}
		}
		if o.After.Mode != 0 {
			writes = append(writes, edit{Path: o.Path, Before: o.Before, After: o.After})
		}
	}
	written := listing{}
	for _, e := range writes {
		written[e.Path] = entry{mode: e.After.Mode}
	}
	var first, last []edit
	dirs := folders(written)
	for _, e := range deletions {
		if written.clashes(e.Path, dirs) {
			first = append(first, e)
		} else {
			last = append(last, e)
		}
	}
	return slices.Concat(first, writes, last)
}

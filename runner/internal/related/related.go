// Package related finds the files that a change may have missed: the users of
// its names, its tests, and what usually changes along with it. Start with Find.
//
// It knows no language and asks only git. In a large repository it reads only
// the likeliest files, so a file that it does not name may still be affected.
package related

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// A Subject is a change from the commit Base, which may be "", to Tree.
type Subject struct {
	Base, Tree string
	Changes    []Change
	// Secret reports whether a file of Tree must be neither read nor named.
	Secret func(path, id string) bool
}

// A Change is one changed file, with its diff in git's format if that may be shown.
// Its Status is "modified" unless the file comes, goes or moves.
type Change struct{ Path, OldPath, Status, Diff string }

// A File is one that the change leaves alone, with a phrase that says why it may matter.
type File struct {
	Path string `json:"path"`
	Why  string `json:"why"`
}

const maxResults, maxAnchors = 10, 40

// A file is one of the tree's, with the evidence for it, or an anchor: a changed file that others are compared with.
type file struct {
	name
	change   *Change // of an anchor
	id       string
	size     int
	binary   bool
	terms    []*term // those of the change that it holds
	evidence [signals]evidence
	score    float64
}

// Find returns up to ten files, best first.
func Find(ctx context.Context, git Git, s Subject) (found []File, err error) {
	history := make(chan [][]string, 1)
	go func() { history <- git.history(ctx, s.Base) }()
	files, listErr := git.files(ctx, s.Tree)
	anchors, files := split(slices.DeleteFunc(files, func(f *file) bool { return s.Secret(f.path, f.id) }), s.Changes)
	terms := termsOf(anchors, files)
	weighNames(files, anchors, terms)
	weighHistory(files, anchors, <-history)
	sortByScore(files) // The likeliest are read first.
	if err := cmp.Or(listErr, git.read(ctx, slices.Concat(anchors, files), terms.search)); err != nil {
		return nil, fmt.Errorf("find related files: %w", err)
	}
	weighTerms(files)
	sortByScore(files)
	for _, f := range files {
		if len(found) < maxResults && !f.binary && f.why() != "" {
			found = append(found, File{f.path, f.why()})
		}
	}
	return found, nil
}

// split returns the anchors, and the files of the tree that the change leaves alone.
// Prose is an anchor only if nothing else changed: a changelog changes with everything.
func split(tree []*file, changes []Change) (anchors, others []*file) {
	changed := map[string]*file{}
	for _, c := range changes {
		changed[c.Path] = &file{name: nameOf(c.Path), change: &c}
		anchors = append(anchors, changed[c.Path])
	}
	for _, f := range tree {
		if a := changed[f.path]; a != nil {
			a.id = f.id
		} else {
			others = append(others, f)
		}
	}
	if slices.ContainsFunc(anchors, func(a *file) bool { return a.role != prose }) {
		anchors = slices.DeleteFunc(anchors, func(a *file) bool { return a.role == prose })
	}
	return anchors[:min(len(anchors), maxAnchors)], others
}

// Package related finds the files that a change may have missed: the users of
// its names, its tests, and what usually changes along with it. Start with Find.
//
// It knows no language and asks only git. In a large repository it reads only
// the likeliest files, so a file that it does not name may still be affected.
package related

import (
	"bytes"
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
type Change struct{ Path, OldPath, Diff string }

// A File is one that the change leaves alone, with a phrase that says why it may matter.
type File struct {
	Path string `json:"path"`
	Why  string `json:"why"`
}

const (
	maxResults = 10
	maxAnchors = 40 // changed files that others are compared with
)

// A file is one of the tree's, with the evidence for it.
type file struct {
	name
	id              string
	size            int
	changed, binary bool
	terms           []*term // those of the change that it holds
	evidence        [signals]evidence
	score           float64
}

// Find returns up to ten files, best first.
func Find(ctx context.Context, git Git, s Subject) ([]File, error) {
	files, err := rank(ctx, git, s)
	if err != nil {
		return nil, fmt.Errorf("find related files: %w", err)
	}
	var found []File
	for _, f := range files {
		if why := f.why(); why != "" {
			if found = append(found, File{f.path, why}); len(found) == maxResults {
				break
			}
		}
	}
	return found, nil
}

func rank(ctx context.Context, git Git, s Subject) ([]*file, error) {
	history := make(chan [][]string, 1)
	go func() { history <- git.history(ctx, s.Base) }()
	all, err := git.files(ctx, s.Tree)
	commits, anchors := <-history, anchorsOf(s.Changes)
	if err != nil || len(anchors) == 0 {
		return nil, err
	}
	changed := map[string]bool{}
	for _, c := range s.Changes {
		changed[c.Path] = true
	}
	var own, others []*file
	for _, f := range slices.DeleteFunc(all, func(f *file) bool { return s.Secret(f.path, f.id) }) {
		if f.changed = changed[f.path]; !f.changed {
			others = append(others, f)
		} else if slices.ContainsFunc(anchors, func(a anchor) bool { return a.path == f.path }) {
			own = append(own, f)
		}
	}
	weighNames(others, anchors)
	weighHistory(others, anchors, commits)
	sortByScore(others) // The likeliest are read first.
	terms := termsOf(anchors)
	err = git.read(ctx, append(own, others...), func(f *file, text []byte) {
		if f.binary = bytes.IndexByte(text, 0) >= 0; !f.binary {
			terms.search(f, text)
		}
	})
	others = slices.DeleteFunc(others, func(f *file) bool { return f.binary })
	terms.weigh(others)
	sortByScore(others)
	return others, err
}

// An anchor is a changed file that others are compared with.
type anchor struct {
	name
	oldPath, diff string
}

// anchorsOf takes the code among the changes, if there is any: a changelog changes with everything.
func anchorsOf(changes []Change) []anchor {
	var code, prose []anchor
	for _, c := range changes {
		if a := (anchor{nameOf(c.Path), cmp.Or(c.OldPath, c.Path), c.Diff}); a.prose {
			prose = append(prose, a)
		} else {
			code = append(code, a)
		}
	}
	if code == nil {
		code = prose
	}
	return code[:min(len(code), maxAnchors)]
}

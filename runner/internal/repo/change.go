package repo

import (
	"cmp"
	"slices"
	"strings"

	"seconder/internal/realpath"
)

// Kind says whether a changed file's diff may be sent, and if not, why.
type Kind string

// The kinds of a change. Only Text has a diff.
const (
	Text      Kind = "text"
	Binary    Kind = "binary"
	Env       Kind = "env"       // also any other secret file that is withheld
	Generated Kind = "generated" // a long diff of a file that the base calls generated
	Ignored   Kind = "ignored"   // by Repo.Ignore
	Outputs   Kind = "outputs"   // a notebook that was only run again, and is stored without outputs
	Filtered  Kind = "filtered"  // uncommitted, behind a clean filter that may be there to encrypt it; or source in LFS
	Large     Kind = "large"     // past a limit on size, so nobody has looked at it
)

// Named reports whether a file of this kind needs only to be named for an approval.
func (k Kind) Named() bool { return k != Text && k != Filtered && k != Large }

// Change is one changed file.
type Change struct {
	Path      string
	OldPath   string // before a rename
	Status    string // added, deleted, modified or renamed
	Kind      Kind
	Diff      string // in git's format, with its header
	Wide      string // the same with each changed function whole, or "" if that adds nothing
	Condensed bool   // Diff is a long lock file's, with a line for each package

	old, new entry
}

// Within reports whether the change is to this file, or to one in this folder.
func (c Change) Within(dir string) bool {
	return dir == "." || realpath.Within(dir, c.Path) || realpath.Within(dir, c.OldPath)
}

// changeOf returns a change with no Kind and no text: a delta, as this package calls it.
func changeOf(path string, before, after entry) Change {
	c := Change{Path: path, Status: "modified", old: before, new: after}
	if before.mode == 0 {
		c.Status = "added"
	} else if after.mode == 0 {
		c.Status = "deleted"
	}
	return c
}

// source is where the file is before the change.
func (c Change) source() string { return cmp.Or(c.OldPath, c.Path) }

func byPath(a, b Change) int { return strings.Compare(a.Path, b.Path) }

// parseDeltas reads git's raw diff format.
func parseDeltas(fields []string) []Change {
	side := func(m, id string) entry {
		if parseMode(m) == 0 {
			return entry{}
		}
		return entry{parseMode(m), id}
	}
	var deltas []Change
	for ; len(fields) >= 2; fields = fields[2:] {
		words := strings.Fields(fields[0][1:]) // two modes, two ids, status
		d := changeOf(fields[1], side(words[0], words[2]), side(words[1], words[3]))
		if words[4][0] == 'R' {
			d.Status, d.OldPath, d.Path, fields = "renamed", d.Path, fields[2], fields[1:]
		}
		deltas = append(deltas, d)
	}
	return deltas
}

// sides returns the files of the deltas as they were and as they are.
func sides(deltas []Change) (before, after listing) {
	before, after = listing{}, listing{}
	for _, d := range deltas {
		before.put(d.source(), d.old)
		after.put(d.Path, d.new)
	}
	return before, after
}

// paths lists the files that the deltas touch.
func paths(deltas []Change) []string {
	var list []string
	for _, d := range deltas {
		list = append(list, d.Path, d.source())
	}
	slices.Sort(list)
	return slices.Compact(list)
}

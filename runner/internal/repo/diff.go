package repo

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"seconder/internal/realpath"
)

// Kind says whether a changed file's diff may be sent, and if not, why.
type Kind string

// The kinds of a change. Only Text has a diff.
const (
	Text     Kind = "text"
	Binary   Kind = "binary"
	Lock     Kind = "lock"
	Env      Kind = "env"
	Filtered Kind = "filtered" // uncommitted, behind a clean filter that may be there to encrypt it
	Large    Kind = "large"    // past a limit on size, so nobody has looked at it
)

// Limits on the text that Diff returns; a file past one is Large.
const (
	maxFileDiff = 16 << 20
	maxDiff     = 64 << 20
)

// lockFiles are written by package managers.
var lockFiles = []string{
	"bun.lock", "Cargo.lock", "composer.lock", "deno.lock", "flake.lock", "Gemfile.lock", "go.sum", "go.work.sum",
	"gradle.lockfile", "mix.lock", "npm-shrinkwrap.json", "package-lock.json", "Package.resolved", "packages.lock.json",
	"pdm.lock", "Pipfile.lock", "pixi.lock", "pnpm-lock.yaml", "Podfile.lock", "poetry.lock", "pubspec.lock", "uv.lock",
	"yarn.lock", ".terraform.lock.hcl",
}

// Change is one changed file.
type Change struct {
	Path    string
	OldPath string // before a rename
	Status  string // added, deleted, modified or renamed
	Kind    Kind
	Diff    string // in git's format, with its header
}

// Diff lists, in order of path, the files that differ between two commits or
// trees. If paths are given, it lists only those files and folders, named from Top.
func (s *Snapshot) Diff(ctx context.Context, from, to string, paths []string) ([]Change, error) {
	deltas, err := s.compare(ctx, from, to)
	if err != nil {
		return nil, err
	}
	changes, err := s.describe(ctx, slices.DeleteFunc(deltas, func(d delta) bool {
		return len(paths) > 0 && !slices.ContainsFunc(paths, func(p string) bool { return Change{Path: d.path}.Within(path.Clean(p)) })
	}))
	if exitCode(err) > 0 && s.repo.config["remote.origin.promisor"] != "" {
		return nil, fmt.Errorf("%w; seconder fetches nothing into a partial clone, so run git diff %.12s once", err, from)
	}
	return changes, err
}

func (s *Snapshot) describe(ctx context.Context, deltas []delta) ([]Change, error) {
	// Git gets trees of only the files that may be sent, so that not even a rename shows the others.
	var changes []Change
	before, after := listing{}, listing{}
	for _, d := range deltas {
		if kind := s.kind(d); kind != Text {
			changes = append(changes, d.change(kind))
			continue
		}
		before.put(d.path, d.old)
		after.put(d.path, d.new)
	}
	shown, err := s.patches(ctx, before, after)
	if err != nil {
		return nil, err
	}
	if err := s.revealText(ctx, shown, after); err != nil {
		return nil, err
	}
	changes = append(changes, shown...)
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, nil
}

// Within reports whether the change is to this file, or to one in this folder.
func (c Change) Within(dir string) bool {
	return dir == "." || realpath.Within(dir, c.Path) || realpath.Within(dir, c.OldPath)
}

// compare is deltas for commits too, whose submodules must be opened up first.
func (s *Snapshot) compare(ctx context.Context, from, to string, options ...string) ([]delta, error) {
	trees := []string{from, to}
	for i, tree := range trees {
		trees[i] = cmp.Or(tree, s.repo.format.emptyTree())
		if len(s.nested) == 0 || tree == s.Tree {
			continue
		}
		files, err := s.list(ctx, tree)
		if err == nil {
			trees[i], err = s.build(ctx, files)
		}
		if err != nil {
			return nil, err
		}
	}
	return s.deltas(ctx, trees[0], trees[1], options...)
}

func (s *Snapshot) kind(d delta) Kind {
	switch {
	case s.repo.isEnv(d.path):
		return Env
	case s.withheld[d.new.id] != "":
		return s.withheld[d.new.id]
	case slices.Contains(lockFiles, path.Base(d.path)) && cmp.Or(d.new.mode, d.old.mode) == modeFile:
		return Lock
	}
	return Text
}

func (d delta) change(kind Kind) Change {
	c := Change{Path: d.path, OldPath: d.from, Status: "modified", Kind: kind}
	switch {
	case d.from != "":
		c.Status = "renamed"
	case d.old.mode == 0:
		c.Status = "added"
	case d.new.mode == 0:
		c.Status = "deleted"
	}
	return c
}

// patches returns the changes between two listings, with their text.
func (s *Snapshot) patches(ctx context.Context, before, after listing) (changes []Change, err error) {
	if len(before)+len(after) == 0 {
		return nil, nil
	}
	var from, to string
	var group errgroup.Group
	group.Go(func() (err error) { from, err = s.build(ctx, before); return err })
	group.Go(func() (err error) { to, err = s.build(ctx, after); return err })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	err = s.git.stream(ctx, nil, func(out *bufio.Reader) error {
		var fields []string // The list of files ends with an empty field.
		for {
			field, err := out.ReadString(0)
			if err != nil {
				return err
			} else if len(field) == 1 {
				break
			}
			fields = append(fields, field[:len(field)-1])
		}
		room := maxDiff
		for _, d := range parseDeltas(fields) {
			change, err := readChange(out, d, min(room, maxFileDiff))
			if err != nil {
				return err
			}
			changes, room = append(changes, change), room-len(change.Diff)
		}
		if _, err := out.Peek(1); !errors.Is(err, io.EOF) {
			return errors.New("git printed more patches than files")
		}
		return nil
	}, slices.Concat(diffTree, []string{"--patch", "--find-renames", from, to})...)
	return changes, err
}

// readChange reads the patch of one file, of which it keeps at most limit bytes.
func readChange(out *bufio.Reader, d delta, limit int) (Change, error) {
	const header = "diff --git "
	headers := 1
	if d.old.mode != 0 && d.new.mode != 0 && d.old.mode&modeType != d.new.mode&modeType {
		headers = 2 // A change of type is a deletion and an addition.
	}
	var text strings.Builder
	kind := Text
	for atStart := true; ; {
		// A line of content starts with a space or a sign, so it cannot pass for a header.
		next, _ := out.Peek(len(header))
		isHeader := atStart && string(next) == header
		if len(next) == 0 || isHeader && headers == 0 {
			break
		} else if isHeader {
			headers, kind = headers-1, Text
		}
		line, err := out.ReadSlice('\n')
		if atStart && bytes.HasPrefix(line, []byte("Binary files ")) {
			kind = Binary
		}
		if limit -= len(line); limit >= 0 {
			text.Write(line)
		}
		atStart = err == nil
	}
	switch {
	case headers > 0:
		return Change{}, errors.New("git printed fewer patches than files")
	case kind == Binary:
		return d.change(Binary), nil
	case limit < 0:
		return d.change(Large), nil
	}
	change := d.change(Text)
	change.Diff = text.String()
	return change, nil
}

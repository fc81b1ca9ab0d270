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
	"regexp"
	"slices"
	"strings"
	"sync"

	"seconder/internal/realpath"
)

// Kind says whether a changed file's diff may be sent, and if not, why.
type Kind string

// The kinds of a change. Only Text has a diff.
const (
	Text      Kind = "text"
	Binary    Kind = "binary"
	Env       Kind = "env"       // also any other secret file that is new
	Generated Kind = "generated" // a long diff of a file that the base calls generated
	Ignored   Kind = "ignored"   // by Repo.Ignore
	Outputs   Kind = "outputs"   // a notebook that was only run again, and is stored without outputs
	Filtered  Kind = "filtered"  // uncommitted, behind a clean filter that may be there to encrypt it; or source in LFS
	Large     Kind = "large"     // past a limit on size, so nobody has looked at it
)

// Named reports whether a file of this kind needs only to be named for an approval.
func (k Kind) Named() bool { return k != Text && k != Filtered && k != Large }

// Limits on the text that Diff returns; a file past one is Large.
const (
	maxFileDiff = 16 << 20
	maxDiff     = 32 << 20
)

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

// Diff lists, in order of path, the files that differ between two commits or
// trees. If paths are given, it lists only those files and folders, named from Top.
func (s *Snapshot) Diff(ctx context.Context, from, to string, paths []string) ([]Change, error) {
	deltas, err := s.compare(ctx, from, to)
	if err != nil {
		return nil, err
	}
	for _, file := range s.rerunNotebooks {
		if from == s.span.Base && !slices.ContainsFunc(deltas, func(d delta) bool { return d.path == file }) {
			deltas = append(deltas, delta{path: file, old: entry{mode: modeFile}, new: entry{mode: modeFile}})
		}
	}
	changes, err := s.changesOf(ctx, cmp.Or(s.span.Base, from), slices.DeleteFunc(deltas, func(d delta) bool {
		return len(paths) > 0 && !slices.ContainsFunc(paths, func(p string) bool { return Change{Path: d.path}.Within(path.Clean(p)) })
	}))
	if exitCode(err) > 0 && s.repo.config["remote.origin.promisor"] != "" {
		return nil, fmt.Errorf("%w; seconder fetches nothing into a partial clone, so run git diff %.12s once", err, from)
	}
	return changes, err
}

func (s *Snapshot) changesOf(ctx context.Context, base string, deltas []delta) ([]Change, error) {
	ignored, err := s.ignoredByConfig(ctx, deltas)
	if err != nil {
		return nil, err
	}
	// Git gets trees of only the files that may be sent, so that not even a rename shows the others.
	var changes []Change
	before, after := listing{}, listing{}
	for _, d := range deltas {
		if kind := s.kind(d, ignored[d.path]); kind != Text {
			changes = append(changes, d.change(kind))
			continue
		}
		before.put(d.path, d.old)
		after.put(d.path, d.new)
	}
	shown, err := s.textDiffs(ctx, before, after)
	if err != nil {
		return nil, err
	}
	if err := s.diffBinaryAsText(ctx, shown); err != nil {
		return nil, err
	}
	changes = append(changes, shown...)
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	if err := s.shortenLong(ctx, base, changes); err != nil {
		return nil, err
	}
	return changes, s.addFunctions(ctx, changes)
}

// Within reports whether the change is to this file, or to one in this folder.
func (c Change) Within(dir string) bool {
	return dir == "." || realpath.Within(dir, c.Path) || realpath.Within(dir, c.OldPath)
}

func (s *Snapshot) kind(d delta, ignored bool) Kind {
	switch {
	case s.withholds(d):
		return Env
	case ignored:
		return Ignored
	case d.old == d.new:
		return Outputs
	case s.placeholders[d.new.id] != "":
		return s.placeholders[d.new.id]
	}
	return Text
}

func (d delta) change(kind Kind) Change {
	c := Change{Path: d.path, OldPath: d.from, Status: status(d.old.mode, d.new.mode), Kind: kind, old: d.old, new: d.new}
	if d.from != "" {
		c.Status = "renamed"
	}
	return c
}

func status(before, after mode) string {
	switch {
	case before == 0:
		return "added"
	case after == 0:
		return "deleted"
	}
	return "modified"
}

// textDiffs returns the changes between two listings, with their text.
func (s *Snapshot) textDiffs(ctx context.Context, before, after listing, options ...string) (changes []Change, err error) {
	if len(before)+len(after) == 0 {
		return nil, nil
	}
	from, to, err := s.maskedTrees(ctx, before, after)
	if err != nil {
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
	}, slices.Concat(diffTree, []string{"--patch", "--find-renames"}, options, []string{from, to})...)
	return changes, err
}

// textDiffsByPath is textDiffs for rewritten versions of files whose renames are known already.
func (s *Snapshot) textDiffsByPath(ctx context.Context, before, after listing, options ...string) (map[string]Change, error) {
	changes, err := s.textDiffs(ctx, before, after, append(options, "--no-renames")...)
	byPath := make(map[string]Change, len(changes))
	for _, c := range changes {
		byPath[c.Path] = c
	}
	return byPath, err
}

// pointerDiff matches a diff that has only the lines of LFS pointers, and so nothing of the file.
var pointerDiff = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\A([^@].*\n)+@@ .*\n[-+ ]` + regexp.QuoteMeta(pointerStart) + `([-+ ](oid sha256:[0-9a-f]{64}|size \d+)\n)+\z`)
})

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
	case strings.Contains(text.String(), pointerStart) && pointerDiff().MatchString(text.String()):
		if isSource(d.path) && d.new.mode != 0 {
			return d.change(Filtered), nil
		}
		return d.change(Binary), nil
	}
	change := d.change(Text)
	// Git looks for a NUL only near the start of a file.
	change.Diff = strings.ReplaceAll(text.String(), "\x00", "␀")
	return change, nil
}

// ignoredByConfig returns the changed files that the Ignore patterns match.
func (s *Snapshot) ignoredByConfig(ctx context.Context, deltas []delta) (map[string]bool, error) {
	if len(s.repo.Ignore) == 0 || len(deltas) == 0 {
		return nil, nil
	}
	files, args := listing{}, []string{"ls-files", "-z", "--cached", "--ignored"}
	for _, d := range deltas {
		files[d.path] = cmp.Or(d.new, d.old)
	}
	for _, pattern := range s.repo.Ignore {
		args = append(args, "--exclude="+pattern)
	}
	g, done, err := s.tempWorkTree(files)
	if err != nil {
		return nil, err
	}
	defer done()
	paths, err := g.fields(ctx, nil, args...)
	ignored := map[string]bool{}
	for _, path := range paths {
		ignored[path] = true
	}
	return ignored, err
}

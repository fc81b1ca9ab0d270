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
)

// Limits on the text that Diff returns; a file past one is Large.
const (
	maxFileDiff = 16 << 20
	maxDiff     = 32 << 20
)

// Diff lists, in order of path, the files that differ between two commits or
// trees. If paths are given, it lists only those files and folders, named from Top.
func (s *Snapshot) Diff(ctx context.Context, from, to string, paths []string) ([]Change, error) {
	deltas, err := s.deltas(ctx, from, to)
	if err != nil {
		return nil, err
	}
	for _, file := range s.rerunNotebooks {
		same := entry{modeFile, s.repo.format.blobID(nil)} // No other delta has equal sides.
		if from == s.span.Base && !slices.ContainsFunc(deltas, func(d Change) bool { return d.Path == file }) {
			deltas = append(deltas, changeOf(file, same, same))
		}
	}
	changes, err := s.changesOf(ctx, cmp.Or(s.span.Base, from), slices.DeleteFunc(deltas, func(d Change) bool {
		return len(paths) > 0 && !slices.ContainsFunc(paths, func(p string) bool { return d.Within(path.Clean(p)) })
	}))
	if exitCode(err) > 0 && s.repo.config["remote.origin.promisor"] != "" {
		return nil, fmt.Errorf("%w; seconder fetches nothing into a partial clone, so run git diff %.12s once", err, from)
	}
	return changes, err
}

func (s *Snapshot) changesOf(ctx context.Context, base string, deltas []Change) ([]Change, error) {
	files, excludes := listing{}, []string(nil)
	for _, d := range deltas {
		files[d.Path] = cmp.Or(d.new, d.old)
	}
	for _, pattern := range s.repo.Ignore {
		excludes = append(excludes, "--exclude="+pattern)
	}
	ignored, err := s.ignored(ctx, files, nil, excludes...)
	if err != nil {
		return nil, err
	}
	// Git gets trees of only the files that may be sent, so that not even a rename shows the others.
	var changes, sent []Change
	for _, d := range deltas {
		switch {
		case s.withholds(d):
			d.Kind = Env
		case ignored[d.Path].mode != 0:
			d.Kind = Ignored
		case d.old == d.new:
			d.Kind = Outputs
		case s.placeholders[d.new.id] != "":
			d.Kind = s.placeholders[d.new.id]
		default:
			sent = append(sent, d)
			continue
		}
		changes = append(changes, d)
	}
	before, after := sides(sent)
	shown, err := s.textDiffs(ctx, before, after)
	if err != nil {
		return nil, err
	}
	if err := s.diffBinaryAsText(ctx, shown); err != nil {
		return nil, err
	}
	listed := paths(shown)
	for _, d := range sent {
		// Masked, both sides are the same if the old one held the mask itself. The file must still count.
		if _, found := slices.BinarySearch(listed, d.Path); !found {
			d.Kind, d.Diff = Text, fmt.Sprintf("diff --git %q %q\nA mask and the secret that it stands for have changed places.\n", "a/"+d.Path, "b/"+d.Path)
			changes = append(changes, d)
		}
	}
	changes = append(changes, shown...)
	slices.SortFunc(changes, byPath)
	if err := s.shortenLong(ctx, base, changes); err != nil {
		return nil, err
	}
	return changes, s.addFunctions(ctx, changes)
}

// textDiffs returns the changes between two listings, with their text.
func (s *Snapshot) textDiffs(ctx context.Context, before, after listing, options ...string) (changes []Change, err error) {
	if len(before)+len(after) == 0 {
		return nil, nil
	}
	from, to, err := s.maskedTrees(ctx, before, after)
	if err != nil || from == to {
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
		for _, c := range parseDeltas(fields) {
			if c.Kind, c.Diff, err = readPatch(out, c, min(room, maxFileDiff)); err != nil {
				return err
			}
			c.Diff = s.repo.Masker.Text(c.Diff) // A very large file has no masked copy.
			changes, room = append(changes, c), room-len(c.Diff)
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
	found := make(map[string]Change, len(changes))
	for _, c := range changes {
		found[c.Path] = c
	}
	return found, err
}

// pointerDiff matches a diff that has only the lines of LFS pointers, and so nothing of the file.
var pointerDiff = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\A([^@].*\n)+@@ .*\n[-+ ]` + regexp.QuoteMeta(pointerStart) + `([-+ ](oid sha256:[0-9a-f]{64}|size \d+)\n)+\z`)
})

// readPatch reads the patch of one file, of which it keeps at most limit bytes.
func readPatch(out *bufio.Reader, d Change, limit int) (_ Kind, diff string, _ error) {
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
		return "", "", errors.New("git printed fewer patches than files")
	case kind == Binary:
		return Binary, "", nil
	case limit < 0:
		return Large, "", nil
	case strings.Contains(text.String(), pointerStart) && pointerDiff().MatchString(text.String()):
		if isSource(d.Path) && d.new.mode != 0 {
			return Filtered, "", nil
		}
		return Binary, "", nil
	}
	// Git looks for a NUL only near the start of a file.
	return Text, strings.ReplaceAll(text.String(), "\x00", "␀"), nil
}

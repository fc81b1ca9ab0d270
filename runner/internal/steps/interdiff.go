package steps

import (
	"fmt"
	"maps"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// interdiff returns the hunks that lead from the result of one diff of a file to that of another with the same
// base. Either may be "". It needs no copy of the file: what neither diff shows is the same on both sides.
// It reports false if the two differ in more than their lines, or one has no hunks to compare.
func interdiff(earlier, later string) (hunks string, ok bool) {
	a, b := parseFileDiff(earlier), parseFileDiff(later)
	if earlier != "" && len(a.hunks) == 0 || later != "" && len(b.hunks) == 0 || earlier != "" && later != "" && a.header != b.header {
		return "", false
	}
	base := maps.Clone(a.base)
	maps.Copy(base, b.base)
	last := 0
	for n := range base {
		last = max(last, n)
	}
	_, hunks, ok = strings.Cut(string(diff.Diff("a", a.result(base, last), "b", b.result(base, last))), "+++ b\n")
	return hunks, ok
}

// fileDiff is one file's part of a unified diff.
type fileDiff struct {
	header string         // without the ids of the contents
	base   map[int]string // the lines of the old file that it shows, by number
	hunks  []hunk
}

// hunk replaces the old file's lines from start up to end.
type hunk struct {
	start, end int
	lines      []string
}

func parseFileDiff(text string) fileDiff {
	d := fileDiff{base: map[int]string{}}
	// The marker says that the line before it has no end.
	for line := range strings.Lines(strings.ReplaceAll(text, "\n\\ No newline at end of file\n", "\x00\n")) {
		content := strings.TrimSuffix(line[1:], "\x00\n")
		if start, count := 0, 1; strings.HasPrefix(line, "@@ -") {
			if _, _ = fmt.Sscanf(line, "@@ -%d,%d", &start, &count); count == 0 {
				start++ // An empty range is named by the line before it.
			}
			d.hunks = append(d.hunks, hunk{start: start, end: start})
			continue
		}
		if len(d.hunks) == 0 {
			if !strings.HasPrefix(line, "index ") {
				d.header += line
			}
			continue
		}
		h := &d.hunks[len(d.hunks)-1]
		if line[0] != '+' {
			d.base[h.end] = content
			h.end++
		}
		if line[0] != '-' {
			h.lines = append(h.lines, content)
		}
	}
	return d
}

// result applies the diff to the lines of the base up to last. One that is not known stands for itself.
func (d fileDiff) result(base map[int]string, last int) (text []byte) {
	next := 1
	for _, h := range append(d.hunks, hunk{start: last + 1}) {
		for ; next < h.start; next++ {
			if line, known := base[next]; known {
				text = append(text, line...)
			} else {
				text = fmt.Appendf(text, "(line %d of the base)\n", next)
			}
		}
		text, next = append(text, strings.Join(h.lines, "")...), h.end
	}
	return text
}

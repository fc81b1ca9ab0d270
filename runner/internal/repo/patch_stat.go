package repo

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"seconder/artifacts"
)

// FileStat says what happens to one file.
type FileStat = artifacts.FileStat

// Stat lists, in order of path, the files in which a tree differs from the snapshot.
func (s *Snapshot) Stat(ctx context.Context, to string) ([]FileStat, error) {
	deltas, err := s.deltas(ctx, s.Tree, to)
	rows, countErr := s.git.countLines(ctx, "diff-tree", "-r", "--no-renames", s.Tree, to)
	counts := map[string]lineCount{}
	for _, row := range rows {
		counts[row.path] = row
	}
	stats := make([]FileStat, len(deltas))
	for i, d := range deltas {
		stats[i] = FileStat{Path: d.path, Status: status(d.old.mode, d.new.mode), Added: counts[d.path].added, Deleted: counts[d.path].deleted}
	}
	slices.SortFunc(stats, byPath)
	return stats, cmp.Or(err, countErr)
}

// stat says, in their order, what the swaps do.
func (w *userFiles) stat(ctx context.Context, swaps []swap) ([]FileStat, error) {
	// Git compares two folders of links to the copies.
	links := filepath.Join(w.copies.Name(), "links")
	defer os.RemoveAll(links)
	g, err := w.repo.privateGit(links, w.repo.format, links)
	err = cmp.Or(err, writeFiles(links, map[string][]byte{"a/": nil, "b/": nil}))
	for _, s := range swaps {
		for side, id := range map[string]string{"links/a/": s.Before.ID, "links/b/": s.After.ID} {
			if id != "" && err == nil {
				if err = w.copies.Link(id, side+s.pair()); errors.Is(err, fs.ErrExist) {
					err = nil
				}
			}
		}
	}
	if err != nil {
		return nil, err
	}
	rows, err := g.countLines(ctx, "diff", "--no-renames", "--no-index", "a", "b")
	counts := map[string]lineCount{}
	for _, row := range rows {
		counts[path.Base(max(row.old, row.path))] = row // One of the two may be /dev/null.
	}
	stats := make([]FileStat, len(swaps))
	for i, s := range swaps {
		count, differs := counts[s.pair()]
		if !differs {
			count = lineCount{added: new(0), deleted: new(0)}
		}
		stats[i] = FileStat{Path: s.Path, Status: status(s.Before.Mode, s.After.Mode), Added: count.added, Deleted: count.deleted}
	}
	return stats, err
}

func (s swap) pair() string { return s.Before.ID + "-" + s.After.ID }

// lineCount is a row of git's --numstat. A binary file has no counts.
type lineCount struct {
	old, path      string // they differ after a rename
	added, deleted *int
}

// countLines runs one of git's diffs for its counts. It loads no large file.
func (g git) countLines(ctx context.Context, diff string, args ...string) (counts []lineCount, err error) {
	out, err := g.with("core.bigFileThreshold=16m").run(ctx, nil, append([]string{diff, "--numstat", "-z"}, args...)...)
	if err != nil && exitCode(err) != 1 { // 1 says that two folders differ.
		return nil, err
	}
	number := func(text string) *int {
		if n, err := strconv.Atoi(text); err == nil {
			return &n
		}
		return nil
	}
	for fields := strings.Split(string(out), "\x00"); len(fields) > 1; fields = fields[1:] {
		words := strings.SplitN(fields[0], "\t", 3) // added, deleted, path
		count := lineCount{words[2], words[2], number(words[0]), number(words[1])}
		if count.path == "" { // Two names follow in fields of their own.
			count.old, count.path, fields = fields[1], fields[2], fields[2:]
		}
		counts = append(counts, count)
	}
	return counts, nil
}

func byPath(a, b FileStat) int { return strings.Compare(a.Path, b.Path) }

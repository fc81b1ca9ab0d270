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
	counts, countErr := s.git.countLines(ctx, "diff-tree", "-r", s.Tree, to)
	stats := make([]FileStat, len(deltas))
	for i, d := range deltas {
		stats[i] = describeFile(counts[d.path], d.path, d.old.mode, d.new.mode)
	}
	slices.SortFunc(stats, byPath)
	return stats, cmp.Or(err, countErr)
}

// stat says, in their order, what the swaps do.
func (w *userFiles) stat(ctx context.Context, swaps []swap) ([]FileStat, error) {
	dir, err := scratch(w.repo.env)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	// Git compares two folders of links to the copies.
	links := filepath.Join(w.copies.Name(), "links")
	defer os.RemoveAll(links)
	g, err := w.repo.privateGit(dir, w.repo.format, dir)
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
	g.dir = links
	counts, err := g.countLines(ctx, "diff", "--no-index", "a", "b")
	stats := make([]FileStat, len(swaps))
	for i, s := range swaps {
		counted, differs := counts[s.pair()]
		if !differs {
			counted = FileStat{Added: new(0), Deleted: new(0)}
		}
		stats[i] = describeFile(counted, s.Path, s.Before.Mode, s.After.Mode)
	}
	return stats, err
}

func (s swap) pair() string { return s.Before.ID + "-" + s.After.ID }

// countLines runs one of git's diffs, and returns its counts by path. It loads no large file.
func (g git) countLines(ctx context.Context, diff string, args ...string) (map[string]FileStat, error) {
	out, err := g.with("core.bigFileThreshold=16m").run(ctx, nil, append([]string{diff, "--numstat", "-z", "--no-renames"}, args...)...)
	if err != nil && exitCode(err) != 1 { // 1 says that two folders differ.
		return nil, err
	}
	number := func(text string) *int {
		if n, err := strconv.Atoi(text); err == nil {
			return &n
		}
		return nil
	}
	counts := map[string]FileStat{}
	for fields := strings.Split(string(out), "\x00"); len(fields) > 1; fields = fields[1:] {
		words := strings.SplitN(fields[0], "\t", 3) // added, deleted, path
		// Between folders, two paths follow, of which one may be /dev/null.
		if words[2] == "" {
			words[2], fields = path.Base(max(fields[1], fields[2])), fields[2:]
		}
		counts[words[2]] = FileStat{Added: number(words[0]), Deleted: number(words[1])}
	}
	return counts, nil
}

// describeFile adds to line counts the file that they are of.
func describeFile(f FileStat, path string, before, after mode) FileStat {
	f.Path, f.Status = path, delta{old: entry{mode: before}, new: entry{mode: after}}.change(Text).Status
	return f
}

func byPath(a, b FileStat) int { return strings.Compare(a.Path, b.Path) }

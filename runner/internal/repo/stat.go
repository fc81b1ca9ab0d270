package repo

import (
	"cmp"
	"context"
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
	deltas, err := s.deltas(ctx, s.Tree, to, "--no-renames")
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
	// Git compares two folders of links to the copies, in which an absent file is an empty one.
	links := filepath.Join(w.copies.Name(), "links")
	defer os.RemoveAll(links)
	g, err := w.repo.privateGit(dir, w.repo.format, dir)
	empty, addErr := w.add(0, strings.NewReader(""))
	err = cmp.Or(err, addErr, writeFiles(links, map[string][]byte{"a/": nil, "b/": nil}))
	for i, s := range swaps {
		err = cmp.Or(err, w.copies.Link(cmp.Or(s.Before.ID, empty), "links/a/"+strconv.Itoa(i)), w.copies.Link(cmp.Or(s.After.ID, empty), "links/b/"+strconv.Itoa(i)))
	}
	if err != nil {
		return nil, err
	}
	g.dir = links
	counts, err := g.countLines(ctx, "diff", "--no-index", "a", "b")
	stats := make([]FileStat, len(swaps))
	for i, s := range swaps {
		counted, differs := counts[path.Join("b", strconv.Itoa(i))]
		if !differs {
			counted = FileStat{Added: new(0), Deleted: new(0)}
		}
		stats[i] = describeFile(counted, s.Path, s.Before.Mode, s.After.Mode)
	}
	return stats, err
}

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
		if words[2] == "" {                         // Two paths follow.
			words[2], fields = fields[2], fields[2:]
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

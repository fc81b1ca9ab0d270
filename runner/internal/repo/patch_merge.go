package repo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
)

// ConflictError names the files in which two changes collide.
type ConflictError struct{ Paths []string }

func (e *ConflictError) Error() string {
	const most = 20
	var names []string
	for _, path := range e.Paths[:min(len(e.Paths), most)] {
		names = append(names, strconv.Quote(path))
	}
	if len(e.Paths) > most {
		names = append(names, fmt.Sprintf("and %d more", len(e.Paths)-most))
	}
	return "conflict in " + strings.Join(names, ", ")
}

// mergeResult is how the merge of one file went.
type mergeResult int

const (
	clean   mergeResult = iota
	marked              // the content holds conflict markers
	refused             // the conflict cannot be written into the file
)

// outcome takes a file from our version to the merged one.
type outcome struct {
	delta
	result        mergeResult
	before, after fileState // in the form of the user's files, once Apply has converted it
}

// conflicts lists the paths of the outcomes that are not clean.
func conflicts(outcomes []outcome) []string {
	var deltas []delta
	for _, o := range outcomes {
		if o.result != clean {
			deltas = append(deltas, o.delta)
		}
	}
	return paths(deltas)
}

// conflictError returns a *ConflictError if any outcome is not clean.
func conflictError(outcomes []outcome) error {
	if paths := conflicts(outcomes); len(paths) > 0 {
		return &ConflictError{paths}
	}
	return nil
}

// Merge returns the snapshot's tree with a saved patch merged into it, or a *ConflictError.
func (s *Snapshot) Merge(ctx context.Context, file string) (string, error) {
	base, built, err := s.loadPatch(ctx, file)
	if err != nil {
		return "", err
	}
	outcomes, files, err := s.merge(ctx, base, s.Tree, built)
	if err := cmp.Or(err, conflictError(outcomes)); err != nil {
		return "", err
	}
	for _, o := range outcomes {
		s.noteBuilderFile(o.path, o.new)
	}
	return s.storeTree(files)
}

// Rebase returns onto with the difference of two trees merged into it. A file
// in which they collide is taken whole from to, so that no work is lost.
func (s *Snapshot) Rebase(ctx context.Context, from, to, onto string) (string, error) {
	if from == onto {
		return to, nil
	}
	outcomes, files, err := s.merge(ctx, from, onto, to)
	if errors.Is(err, errOldGit) {
		err = nil
	}
	theirs, listErr := s.list(ctx, to)
	if err := cmp.Or(err, listErr); err != nil {
		return "", err
	}
	collided := conflicts(outcomes)
	for _, path := range collided {
		files.put(path, theirs[path])
	}
	dirs := folders(files)
	if slices.ContainsFunc(collided, func(path string) bool { return files[path].mode != 0 && files.clashes(path, dirs) }) {
		return to, nil // A file has become a folder, or the reverse.
	}
	return s.storeTree(files)
}

var errOldGit = errors.New("merging that needs git 2.38 or later")

// merge merges the change from base to theirs into ours. It returns the outcome
// for each file that this changes or should have, and the files that result.
// With errOldGit those are valid too, and every file that both sides changed is refused.
func (s *Snapshot) merge(ctx context.Context, base, ours, theirs string) ([]outcome, listing, error) {
	deltas, err := s.rawDeltas(ctx, base, theirs, "--find-renames")
	files, listErr := s.list(ctx, ours)
	if err := cmp.Or(err, listErr); err != nil {
		return nil, nil, err
	}
	isSecret := func(d delta) bool { return files[d.source()].mode != 0 && s.secret(d.source(), files[d.source()]) }
	var outcomes []outcome
	var contested string
	present := map[string]bool{} // We have made the same change.
	for _, d := range deltas {
		present[d.path] = files[d.from].mode == 0 && s.sameContent(files[d.path], d.new)
		o := outcome{delta: d}
		if !present[d.path] && !isSecret(d) && (files[d.source()] != d.old || d.from != "" && files[d.path].mode != 0) {
			contested, o.result = d.source(), refused
		}
		outcomes = append(outcomes, o)
	}
	var unmerged error
	if contested != "" {
		switch byGit, err := s.mergeTrees(ctx, base, ours, theirs); {
		case exitCode(err) == statusUsage:
			unmerged = fmt.Errorf("%q has changed on both sides, and %w; upgrade git, or take your edit of it back", contested, errOldGit)
		case err != nil:
			return nil, nil, err
		default:
			outcomes = byGit
		}
	}
	outcomes = slices.DeleteFunc(outcomes, func(o outcome) bool { return present[o.path] })
	merged := maps.Clone(files)
	for i, o := range outcomes {
		if err := cmp.Or(checkPath(o.path), checkPath(o.source())); err != nil {
			return nil, nil, err
		} else if isSecret(o.delta) {
			outcomes[i].result = refused
		} else if o.result != refused {
			delete(merged, o.source())
			merged.put(o.path, o.new)
		}
	}
	dirs := folders(merged)
	for i, o := range outcomes {
		if o.new.mode != 0 && merged.clashes(o.path, dirs) {
			outcomes[i].result = refused
		}
	}
	return outcomes, merged, unmerged
}

// sameContent reports whether our file is theirs, or a placeholder for it.
func (s *Snapshot) sameContent(ours, theirs entry) bool {
	if kind := s.placeholders[ours.id]; kind != "" {
		return ours == entry{theirs.mode, s.repo.format.blobID(s.placeholderText(kind, theirs.id))}
	}
	return ours == theirs
}

// statusUsage is how git ends on an option that it does not know.
const statusUsage = 129

// mergeTrees has git merge. Its private folder names no merge driver, so none runs.
func (s *Snapshot) mergeTrees(ctx context.Context, base, ours, theirs string) ([]outcome, error) {
	dir, err := os.MkdirTemp(s.dir, "merge")
	if err != nil {
		return nil, err
	}
	g, err := s.repo.privateGit(dir, s.repo.format, s.objects(), s.stores...)
	g = g.with("user.name=seconder", "user.email=seconder", "merge.directoryRenames=false")
	// Git merges only commits, and takes the labels of its conflict markers from their branches.
	commit := func(args ...string) []byte {
		id, commitErr := g.run(ctx, nil, append([]string{"commit-tree", "-m", "merge"}, args...)...)
		err = cmp.Or(err, commitErr)
		return bytes.TrimSpace(id)
	}
	parent := string(commit(base))
	branches := map[string][]byte{"refs/heads/yours": commit("-p", parent, ours), "refs/heads/seconder": commit("-p", parent, theirs)}
	if err := cmp.Or(err, writeFiles(dir, branches)); err != nil {
		return nil, err
	}
	out, err := g.run(ctx, nil, "merge-tree", "--write-tree", "-z", "--no-messages", "yours", "seconder")
	if err != nil && (exitCode(err) != 1 || len(out) == 0) {
		return nil, err
	}
	fields := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
	collided := map[string][4]entry{} // by stage: 2 is ours, and 3 theirs
	for _, field := range fields[1:] {
		meta, path, _ := strings.Cut(field, "\t")
		words, stages := strings.Fields(meta), collided[path] // mode, id, stage
		stages[words[2][0]-'0'] = entry{parseMode(words[0]), words[1]}
		collided[path] = stages
	}
	deltas, err := s.rawDeltas(ctx, ours, fields[0], "--find-renames")
	var outcomes []outcome
	for _, d := range deltas {
		o := outcome{delta: d}
		if stages, ok := collided[d.path]; ok {
			o.result = s.conflictResult(ctx, stages[2], stages[3], d.new)
			delete(collided, d.path)
		}
		outcomes = append(outcomes, o)
	}
	for path := range collided {
		outcomes = append(outcomes, outcome{delta: delta{path: path}, result: refused})
	}
	for i, o := range outcomes {
		if o.result == refused { // Git adds the branch to the name of a file that is in a folder's way.
			outcomes[i].path = strings.TrimSuffix(strings.TrimSuffix(o.path, "~yours"), "~seconder")
		}
	}
	return outcomes, err
}

// conflictResult tells a conflict that git has marked in text from one between binary files, LFS pointers, links or names.
func (s *Snapshot) conflictResult(ctx context.Context, ours, theirs, merged entry) mergeResult {
	pointer := false
	err := s.eachBlob(ctx, []entry{ours, theirs}, maxPointer, func(_ string, data []byte) error {
		pointer = pointer || isPointer(data)
		return nil
	})
	if err != nil || pointer || !ours.mode.regular() || !theirs.mode.regular() || merged.id == ours.id {
		return refused
	}
	return marked
}

package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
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
	Change
	result        mergeResult
	before, after fileState // in the form of the user's files, once Apply has converted it
}

// conflicts lists the paths of the outcomes that are not clean.
func conflicts(outcomes []outcome) []string {
	var deltas []Change
	for _, o := range outcomes {
		if o.result != clean {
			deltas = append(deltas, o.Change)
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
		s.noteBuilderFile(o.Path, o.new)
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
	isSecret := func(d Change) bool { return files[d.source()].mode != 0 && s.isWithheld(d.source(), files[d.source()]) }
	var outcomes []outcome
	var contested string
	present := map[string]bool{} // We have made the same change.
	for _, d := range deltas {
		present[d.Path] = files[d.OldPath].mode == 0 && s.sameContent(files[d.Path], d.new)
		o := outcome{Change: d}
		if !present[d.Path] && !isSecret(d) && (files[d.source()] != d.old || d.OldPath != "" && files[d.Path].mode != 0) {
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
	outcomes = slices.DeleteFunc(outcomes, func(o outcome) bool { return present[o.Path] })
	merged := maps.Clone(files)
	for i, o := range outcomes {
		if err := cmp.Or(checkPath(o.Path), checkPath(o.source())); err != nil {
			return nil, nil, err
		} else if isSecret(o.Change) {
			outcomes[i].result = refused
		} else if o.result != refused {
			delete(merged, o.source())
			merged.put(o.Path, o.new)
		}
	}
	dirs := folders(merged)
	for i, o := range outcomes {
		if o.new.mode != 0 && merged.clashes(o.Path, dirs) {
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
	// Git merges only commits, and takes the labels of its conflict markers from their branches.
	var err error
	commit := func(tree, parent string) []byte {
		id, storeErr := s.storeObject("commit", []byte("tree "+tree+"\n"+parent+"author seconder <> 0 +0000\ncommitter seconder <> 0 +0000\n\n"))
		err = cmp.Or(err, storeErr)
		return []byte(id + "\n")
	}
	g, parent := s.gitFor(s.repo).with("merge.directoryRenames=false"), "parent "+string(commit(base, ""))
	branches := map[string][]byte{"refs/heads/yours": commit(ours, parent), "refs/heads/seconder": commit(theirs, parent)}
	g.err = cmp.Or(g.err, err, writeFiles(g.dir, branches))
	out, err := g.run(ctx, nil, "merge-tree", "--write-tree", "-z", "--no-messages", "yours", "seconder")
	if err != nil && (exitCode(err) != 1 || len(out) == 0) {
		return nil, err
	}
	fields := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
	collided := map[string][4]entry{} // by stage: 2 is ours, and 3 theirs
	var versions []entry
	for _, field := range fields[1:] {
		meta, path, _ := strings.Cut(field, "\t")
		words, stages := strings.Fields(meta), collided[path] // mode, id, stage
		e := entry{parseMode(words[0]), words[1]}
		stages[words[2][0]-'0'] = e
		collided[path], versions = stages, append(versions, e)
	}
	starts, readErr := s.blobs(ctx, versions, maxPointer)
	markable := func(e entry) bool { return e.mode.regular() && !isPointer(starts[e.id]) }
	deltas, err := s.rawDeltas(ctx, ours, fields[0], "--find-renames")
	var outcomes []outcome
	for _, d := range deltas {
		o := outcome{Change: d}
		if stages, ok := collided[d.Path]; ok {
			// Git has marked a conflict in text, but not one between binary files, LFS pointers, links or names.
			if o.result = refused; markable(stages[2]) && markable(stages[3]) && d.new.id != stages[2].id {
				o.result = marked
			}
			delete(collided, d.Path)
		}
		outcomes = append(outcomes, o)
	}
	for path := range collided {
		outcomes = append(outcomes, outcome{Change: Change{Path: path}, result: refused})
	}
	for i, o := range outcomes {
		if o.result == refused { // Git adds the branch to the name of a file that is in a folder's way.
			outcomes[i].Path = strings.TrimSuffix(strings.TrimSuffix(o.Path, "~yours"), "~seconder")
		}
	}
	return outcomes, cmp.Or(readErr, err)
}

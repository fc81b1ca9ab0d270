package repo

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// randomEdits returns a script that writes, deletes, moves and links a few paths that get in each other's way.
func randomEdits(random *rand.Rand) string {
	paths := []string{"a", "a/b", "a/b/c", "a.b", "a-", "d/e", "d/f", "d", "g h"}
	script := `room() { p=$1; while p=$(dirname "$p"); [ "$p" != . ]; do if [ -L "$p" ] || [ -f "$p" ]; then rm "$p"; fi; done; rm -rf "$1"; mkdir -p "$(dirname "$1")"; }` + "\n"
	for range 6 {
		path, other := paths[random.IntN(len(paths))], paths[random.IntN(len(paths))]
		script += fmt.Sprintf([]string{
			`room "%[1]s"; seq %[3]d 40 >"%[1]s"`,
			`room "%[1]s"; printf '%[3]d\r\n\0' >"%[1]s"; chmod +x "%[1]s"`,
			`room "%[1]s"; ln -s "gone%[3]d" "%[1]s"`,
			`room "%[1]s"`,
			`if [ -f "%[2]s" ]; then mv "%[2]s" moving; room "%[1]s"; mv moving "%[1]s"; fi`,
		}[random.IntN(5)]+"\n", path, other, random.IntN(9))
	}
	return script + "find . -mindepth 1 -name .git -prune -o -type d -print | sort -r | while read -r d; do rmdir \"$d\" 2>/dev/null || true; done\n"
}

func TestApplyMakesTheBuildersFilesAndUndoTheUsers(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	w := newWorld(t, "echo keep >keep; commit")
	for range 20 {
		w.sh(randomEdits(random) + "git add -A; git commit -q --allow-empty -m next\n" + randomEdits(random))
		s := w.snapshot()
		w.equal("the snapshot against git's own", s.Tree, w.sh("rm -f ../index; export GIT_INDEX_FILE=$BASE/index; git add -A; git write-tree"))
		c := w.checkout(s, CheckoutOptions{})
		w.in(c.Work, randomEdits(random))
		tree := w.collect(c)
		_, err := s.SavePatch(t.Context(), tree, w.patch)
		w.check(err)
		before := w.state(w.top)
		changed := w.apply()
		w.sh("diff -r --no-dereference -x .git . " + c.Work)
		w.equal("the tree after apply", w.snapshot().Tree, tree)
		if len(changed) > 0 {
			w.undo()
		}
		w.unchanged("after undo", w.top, before)
		w.check(c.Release())
	}
}

func TestLinesKeepTheirEnds(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		var lines []string
		for range random.IntN(8) {
			lines = append(lines, []string{"a", "b", ""}[random.IntN(3)]+[]string{"\n", "\r\n"}[random.IntN(2)])
		}
		old := []byte(strings.Join(lines, ""))
		got := withEndsOf(old, slices.Concat(toLF(old), []byte("new\nlast")))
		if rest, kept := bytes.CutPrefix(got, old); !kept || string(toLF(rest)) != "new\nlast" {
			t.Fatalf("%q became %q", old, got)
		}
	}
}

func TestTreesAreStoredAndListedAsGitDoes(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(5, 6))
	w := newWorld(t, "touch a0 a+ d0 'd '; commit")
	for range 8 {
		w.sh(randomEdits(random) + "git add -A; git commit -q --allow-empty -m next\n" + randomEdits(random))
		s := w.snapshot()
		files, err := s.list(t.Context(), s.Head)
		w.check(err)
		tree, err := s.storeTree(files)
		w.check(err)
		w.equal("HEAD's tree", tree, w.sh("git rev-parse HEAD^{tree}"))
	}
	s := w.snapshot()
	file := entry{modeFile, s.repo.format.blobID(nil)}
	_, err := s.storeTree(listing{"a": file, "a-": file, "a/b": file})
	w.failsWith(err, "both a file and a folder")
}

func TestEveryChangedFileIsListedWhateverItHolds(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(7, 8))
	names := []string{"a.go", "b.py", "c", "go.sum", "logo.png", ".npmrc", ".env"}
	edits := []string{
		`seq %[3]d 40 >%[1]s`, `seq -f 'line %%g' %[3]d 4000 >%[1]s`, `: >%[1]s`, `:`, `ln -s gone%[3]d %[1]s`, `echo %[3]d $new >%[1]s`,
		`printf '\0\1\2%[3]d' >%[1]s`, `seq %[3]d 40 | iconv -t UTF-16 >%[1]s`, `printf '%[3]d\0%%s' $new >%[1]s; chmod +x %[1]s`,
		`printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%%064d\nsize 1\n' %[3]d >%[1]s`,
		`mv %[2]s %[1]s 2>/dev/null || true`, `mv %[2]s %[1]s 2>/dev/null || true`,
	}
	w := newWorld(t, committed)
	for range 25 {
		script := tokens + "git add -A; git commit -q --allow-empty -m next"
		for range 1 + random.IntN(3) {
			name, other := names[random.IntN(len(names))], names[random.IntN(len(names))]
			script += fmt.Sprintf("\n: %[1]s %[2]s %[3]d; rm -f %[1]s; "+edits[random.IntN(len(edits))], name, other, random.IntN(3))
		}
		want := w.sh(script + "\ngit add -A; git diff --cached --name-only --no-renames | xargs")
		s := w.snapshot()
		changes, err := s.Diff(t.Context(), s.Head, s.Tree, nil)
		w.check(err)
		w.equal(script, strings.Join(paths(changes), " "), want)
		for _, c := range changes {
			w.lacks(script, c.Diff+c.Wide, "NEW7")
			if (c.Diff != "") != (c.Kind == Text) {
				t.Errorf("%s: %s is %s, with the diff %.100q", script, c.Path, c.Kind, c.Diff)
			}
		}
	}
}

func TestAnApplyOntoOtherEditsIsTakenBackWhole(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(9, 10))
	w := newWorld(t, "echo keep >keep; commit")
	for i := range 12 {
		w.sh(randomEdits(random) + "git add -A; git commit -q --allow-empty -m next")
		s := w.snapshot()
		c := w.checkout(s, CheckoutOptions{})
		w.in(c.Work, randomEdits(random))
		_, err := s.SavePatch(t.Context(), w.collect(c), w.patch)
		w.check(cmp.Or(err, c.Release()))
		w.sh(randomEdits(random))
		before, markers := w.state(w.top), i%4 > 0
		done, err := w.open().Apply(t.Context(), w.patch, w.logs(), ApplyOptions{Markers: markers})
		if _, conflict := errors.AsType[*ConflictError](err); !conflict {
			w.check(err)
		}
		if len(done.Files) > 0 && (err == nil || markers) {
			w.undo()
		}
		w.unchanged(fmt.Sprint("round ", i), w.top, before)
	}
}

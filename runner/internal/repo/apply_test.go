package repo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestApplyMergesIntoTheFilesAsTheyAreNow(t *testing.T) {
	for _, test := range []struct{ name, builder, work, user, conflict, applied string }{
		{name: "edits apart", builder: "echo 10 >>a.txt", work: "modified a.txt", user: "seq 0 9 >a.txt; git add a.txt", applied: "seq 0 10 | cmp - a.txt"},
		{name: "the same edit", builder: "echo 10 >>a.txt", work: "modified a.txt", user: "echo 10 >>a.txt", applied: "seq 10 | cmp - a.txt"},
		{name: "one line twice", builder: "echo x >>a.txt; echo x >new", work: "modified a.txt, added new", user: "echo y >>a.txt", conflict: "a.txt"},
		{name: "binary", builder: `printf '\0\r\n\377' >logo`, work: "modified logo (binary)", applied: `printf '\0\r\n\377' | cmp - logo`},
		{name: "binary twice", builder: "echo x >>logo", work: "modified logo (binary)", user: "echo y >>logo", conflict: "logo"},
		{name: "a private file", builder: "echo x >>a.txt; chmod +x a.txt", work: "modified a.txt", user: "chmod 640 a.txt", applied: "ls -l a.txt | grep -q ^-rwxr-x---"},
		{name: "a private folder", builder: "mv dir/f dir/g", work: "renamed dir/g", user: "chmod 700 dir", applied: "ls -ld dir | grep -q ^drwx------"},
		{name: "the user's mode", builder: "echo x >>a.txt", work: "modified a.txt", user: "chmod +x a.txt", applied: "test -x a.txt"},
		{name: "a hard link", builder: "echo x >>a.txt", work: "modified a.txt", user: "ln a.txt ../outside/a", applied: "seq 9 | cmp - ../outside/a"},
		{name: "edited and deleted", builder: "echo x >>a.txt", work: "modified a.txt", user: "rm a.txt", conflict: "a.txt"},
		{name: "deleted and edited", builder: "rm a.txt", work: "deleted a.txt", user: "echo x >>a.txt", conflict: "a.txt"},
		{name: "renamed and edited", builder: "mv a.txt z.txt; echo 10 >>z.txt", work: "renamed z.txt", user: "seq 0 9 >a.txt", applied: "test ! -e a.txt; seq 0 10 | cmp - z.txt"},
		{name: "the user renames and edits", builder: "echo 10 >>a.txt", work: "modified a.txt", user: "rm a.txt; seq 0 9 >z.txt", applied: "test ! -e a.txt; seq 0 10 | cmp - z.txt"},
		{name: "renamed twice", builder: "mv a.txt y.txt", work: "renamed y.txt", user: "mv a.txt z.txt", conflict: "a.txt y.txt z.txt"},
		{name: "a file where the user has a folder", builder: "echo x | tee new >>a.txt", work: "modified a.txt, added new", user: "mkdir new; echo y >new/y; seq 0 9 >a.txt", conflict: "new"},
		{name: "renamed onto the user's", builder: "mv a.txt z.txt", work: "renamed z.txt", user: "echo z >z.txt", conflict: "z.txt"},
		{name: "renamed onto an ignored file", builder: "mv a.txt z.txt", work: "renamed z.txt", user: "echo z.txt >.gitignore; echo z >z.txt", conflict: "a.txt z.txt"},
		{name: "added twice", builder: "echo x >new", work: "added new", user: "echo y >new", conflict: "new"},
		{name: "over an ignored file", builder: "echo x >new", work: "added new", user: "echo new >.gitignore; echo y >new", conflict: "new"},
		{name: "ignored since", builder: "echo x >>a.txt", work: "modified a.txt", user: "echo a.txt >.gitignore; git rm -q --cached a.txt", conflict: "a.txt"},
		{name: "through a link", builder: "mkdir new; echo x >new/x", work: "added new/x", user: "ln -s ../outside new", conflict: "new/x"},
		{name: "through an ignored link", builder: "mkdir new; echo x >new/x", work: "added new/x", user: "echo new >.gitignore; ln -s dir new", conflict: "new/x"},
		{name: "a folder moved behind a link", builder: "echo x >>dir/f", work: "modified dir/f", user: "mv dir ../outside; ln -s ../outside/dir dir", conflict: "dir dir/f"},
		{name: "a file turned link", builder: "echo x >>a.txt", work: "modified a.txt", user: "mv a.txt ../outside; ln -s ../outside/a.txt a.txt", conflict: "a.txt"},
		{name: "folder to file and back", builder: "rm -r dir b.txt; echo x >dir; mkdir b.txt; echo y >b.txt/y", work: "deleted b.txt, added b.txt/y, added dir, deleted dir/f", applied: "test -f dir; test -f b.txt/y"},
		{name: "a file into its own folder", builder: "mv a.txt x; mkdir a.txt; mv x a.txt/x", work: "renamed a.txt/x", applied: "test -f a.txt/x"},
		{name: "a folder with an ignored file", builder: "rm -r dir; echo x >dir", work: "added dir, deleted dir/f", user: "echo '*.o' >.gitignore; touch dir/x.o", conflict: "dir"},
		{name: "CRLF as stored", builder: `printf '6\r\n' >>dos`, work: "modified dos", user: `printf '%s\r\n' 0 1 2 3 4 5 >dos`, applied: `printf '%s\r\n' 0 1 2 3 4 5 6 | cmp - dos`},
		{name: "a name that is not UTF-8", builder: `touch $'\xff' || true`, work: "added \xff", applied: `test -e $'\xff'`},
		{
			name: "behind a filter", builder: "echo x >>b.txt", work: "modified b.txt", conflict: "b.txt",
			user: "git config filter.up.clean 'tr A-Z a-z'; echo 'b.txt filter=up' >.gitattributes; echo B >b.txt; git add b.txt",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, `mkdir dir ../outside; echo f >dir/f; printf 'a\0' >logo; printf '%s\r\n' 1 2 3 4 5 >dos`+"\n"+committed)
			w.build(test.builder, test.work)
			w.sh("git apply --check ../work.patch\n" + test.user)
			if test.conflict != "" {
				w.refuses(test.conflict)
				return
			}
			before := w.state(w.top)
			changed := w.apply()
			w.sh(test.applied)
			w.equal("a second apply", strings.Join(w.apply(), " "), "")
			if len(changed) > 0 {
				w.undo()
			}
			w.unchanged("after undo", w.top, before)
			if _, err := w.open().Undo(t.Context(), w.logs()); !errors.Is(err, ErrNotApplied) {
				t.Errorf("a further undo gave %v", err)
			}
		})
	}
}

func TestAnEditFollowsAMovedFileButNeverLandsInItsTwin(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "echo b >twin.txt\n"+committed)
	w.build("echo 10 | tee -a a.txt >>b.txt", "modified a.txt, modified b.txt")
	w.sh("mv a.txt z.txt; rm b.txt")
	w.refuses("b.txt")
	w.sh("echo b >b.txt")
	w.apply()
	w.sh("test ! -e a.txt; seq 10 | cmp - z.txt")
}

func TestAPatchOutlivesItsBase(t *testing.T) {
	t.Parallel()
	w := newWorld(t, committed+"seq 12 >a.txt; commit; echo 13 >>a.txt")
	w.build("echo 14 >>a.txt", "modified a.txt")
	old := w.sh("git rev-parse HEAD")
	w.sh("git reset -q --soft HEAD~; seq 0 13 >a.txt; echo B >b.txt; commit; git reflog expire --expire=now --all; git gc -q --prune=now; rm -r ~/.cache; ! git cat-file -e " + old)
	s := w.snapshot()
	merged, err := s.Merge(t.Context(), w.patch)
	w.check(err)
	w.in(w.checkout(s, CheckoutOptions{Tree: merged}).Work, "seq 0 14 | cmp - a.txt")
	w.apply()
	w.sh("seq 0 14 | cmp - a.txt; echo mine >a.txt")
	_, err = w.snapshot().Merge(t.Context(), w.patch)
	w.conflictIn(err, "a.txt")
}

func TestMarkersGoIntoTextAndTheRestIsApplied(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `printf 'a\0' >logo`+"\n"+committed)
	w.build("echo x | tee -a a.txt logo >new", "modified a.txt, modified logo (binary), added new")
	w.sh("echo y | tee -a a.txt >>logo")
	before := w.state(w.top)
	done, err := w.open().Apply(t.Context(), w.patch, w.logs(), ApplyOptions{Markers: true})
	w.conflictIn(err, "a.txt logo")
	w.equal("written, and whole", fmt.Sprint(done), "{[modified a.txt (+4 -0) added new (+1 -0)] false}")
	w.equal("a.txt", w.sh("tail -n 5 a.txt"), "<<<<<<< yours\ny\n=======\nx\n>>>>>>> seconder")
	w.undo()
	w.unchanged("after undo", w.top, before)
}

func TestUndoKeepsLaterEditsOrRefuses(t *testing.T) {
	t.Parallel()
	w := newWorld(t, committed)
	w.build("echo 10 >>a.txt; echo n >new; rm b.txt", "modified a.txt, deleted b.txt, added new")
	w.apply()
	w.sh("seq 0 10 >a.txt; chmod 600 a.txt; echo mine | tee -a new >b.txt")
	before := w.state(w.top)
	_, err := w.open().Undo(t.Context(), w.logs())
	w.conflictIn(err, "b.txt new")
	w.unchanged("after a refusal", w.top, before)
	w.sh("rm b.txt; echo n >new")
	w.undo()
	w.sh("seq 0 9 | cmp - a.txt; ls -l a.txt | grep -q ^-rw-------; test ! -e new; git diff --quiet b.txt")
}

func TestAWriteThatFailsPutsTheOthersBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, committed)
	before := w.state(w.top)
	files, err := w.open().lockFiles(t.Context(), w.logs())
	w.check(err)
	defer files.close()
	b, err := files.keepCopy(files.repo.Top, "b.txt")
	w.check(err)
	err = files.commit(t.Context(), []swap{{Path: "b.txt", Before: b}, {Path: "new/n", After: b}, {Path: "a.txt", Before: b}}, undoLog{})
	w.failsWith(err, `"a.txt" was edited just now; no file was changed`)
	w.unchanged("the user's files", w.top, before)
}

func TestADamagedPatchIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t, committed)
	w.build("echo 10 >>a.txt", "modified a.txt")
	w.check(os.Truncate(w.patch+objectsSuffix, 200))
	_, err := w.open().Apply(t.Context(), w.patch, w.logs(), ApplyOptions{})
	w.failsWith(err, "work.patch.objects")
}

func TestNoMergeDriverRuns(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `echo '* merge=own' | tee .gitattributes >.git/info/attributes
		for scope in --local --global; do git config $scope merge.own.driver "touch $BASE/started"; git config $scope merge.default own; done`+"\n"+committed)
	w.build("echo 10 >>a.txt", "modified a.txt")
	w.sh("seq 0 9 >a.txt")
	w.apply()
	w.sh("seq 0 10 | cmp - a.txt; seq -1 10 >a.txt")
	w.undo()
	w.sh("seq -1 9 | cmp - a.txt; test ! -e ../started")
}

func TestAnOldGitIsRefusedOnlyWhenBothSidesChangedAFile(t *testing.T) {
	w := newWorld(t, committed+`mkdir ../bin
		printf '#!/bin/sh\ncase " $* " in *" merge-tree "*) exit 129; esac\nexec %s "$@"\n' "$(command -v git)" >../bin/git; chmod +x ../bin/git`)
	t.Setenv("PATH", filepath.Join(w.base, "bin")+":"+os.Getenv("PATH"))
	w.build("echo 10 >>a.txt", "modified a.txt")
	w.sh("echo mine >>b.txt")
	w.apply()
	w.sh("seq 0 10 >a.txt")
	w.undo()
	_, err := w.open().Apply(t.Context(), w.patch, w.logs(), ApplyOptions{})
	w.failsWith(err, `"a.txt" has changed on both sides, and merging that needs git 2.38`)

	// A builder's work is not lost over it.
	s := w.snapshot()
	c := w.checkout(s, CheckoutOptions{})
	w.in(c.Work, "echo made | tee edited >generated")
	prepared := w.collect(c)
	w.in(c.Work, "echo more >>edited")
	work, err := s.Rebase(t.Context(), prepared, w.collect(c), s.Tree)
	w.check(err)
	summary, _ := w.diff(s, s.Tree, work)
	w.equal("the work", summary, "added edited")
}

func TestUndoAfterAStashOrAMove(t *testing.T) {
	t.Parallel()
	w := newWorld(t, committed+"seq 0 9 >a.txt")
	w.build("echo 10 >>a.txt; echo n >new; rm b.txt", "modified a.txt, deleted b.txt, added new")
	before := w.state(w.top + "/a.txt")
	const undone = "seq 0 9 | cmp - a.txt; test -e b.txt; test ! -e new"
	w.apply()
	w.sh("git stash -q")
	w.undo()
	w.sh("git stash pop -q")
	w.undo()
	w.sh(undone)
	w.unchanged("after undo", w.top+"/a.txt", before)

	w.apply()
	w.sh("mv $PWD ../moved; git clone -q $BASE/moved $BASE/project")
	w.top = filepath.Join(w.base, "moved")
	w.undo()
	w.sh(undone)
}

func TestSomePathsThenTheRest(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "mkdir d; seq 20 30 >d/old; echo f >f\n"+committed)
	w.build("echo 10 >>a.txt; mv d/old new; echo x >d/x; rm f; mkdir f; echo i >f/i", "modified a.txt, added d/x, deleted f, added f/i, renamed new")
	w.sh("rm a.txt; seq 0 9 >z.txt")
	before := w.state(w.top)
	for _, step := range [][2]string{
		{"b.txt", `{[] false} the patch does not touch "b.txt"`},
		{"d ../d", `{[] false} the patch does not touch "../d"`},
		{"f/i", `{[] false} the patch turns the file "f" into a folder`},
		{"a.txt", "{[modified z.txt (+1 -0)] false} <nil>"},
		{"d", "{[deleted d/old (+0 -11) added d/x (+1 -0) added new (+11 -0)] false} <nil>"},
		{"new", "{[] false} <nil>"},
		{"f", "{[deleted f (+0 -1) added f/i (+1 -0)] true} <nil>"},
		{"", "{[] true} <nil>"},
	} {
		done, err := w.open().Apply(t.Context(), w.patch, w.logs(), ApplyOptions{Paths: strings.Fields(step[0])})
		got, _, _ := strings.Cut(fmt.Sprint(done, err), ";")
		w.equal(step[0], got, step[1])
	}
	w.undo()
	w.unchanged("after undo", w.top, before)
}

func TestAKilledApplyIsRolledBackAroundLaterEdits(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "echo c >c.txt\n"+committed)
	w.build("echo 10 | tee -a a.txt b.txt >>c.txt; mkdir d; echo 1 >d/1; echo 2 >d/2", "modified a.txt, modified b.txt, modified c.txt, added d/1, added d/2")
	w.apply()
	// As a kill leaves it: the swaps are pending, and the last file is half written.
	files, err := w.open().lockFiles(t.Context(), w.logs())
	w.check(err)
	w.check(files.saveLog(undoLog{Pending: files.log.Applied}))
	w.check(os.WriteFile(files.lock.Path()+pendingSuffix, []byte(files.copies), 0o600))
	w.equal("while its process lives", fmt.Sprint(Recover(t.Context(), w.env)), "[]")
	files.close()
	w.sh("mv d/2 " + draftOf("d/2") + "; seq 0 10 >a.txt; echo mine >b.txt")
	w.equal("the note", fmt.Sprint(Recover(t.Context(), w.env)), "[an apply in "+w.top+` was killed; its files are put back, except ["b.txt"], which you have edited since]`)
	w.sh("seq 0 9 | cmp - a.txt; grep -q mine b.txt; git diff --quiet c.txt; test ! -e d")
	w.equal("a second time", fmt.Sprint(Recover(t.Context(), w.env)), "[]")
}

func TestManyFilesAreCountedAsTheyAreOnDisk(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `git config core.autocrlf true; for i in {1..250}; do printf '%s\r\n' $i >dos$i; echo $i >unix$i; done; commit 2>/dev/null
		for f in unix*; do echo mine >>$f; done`)
	s := w.snapshot()
	c := w.checkout(s, CheckoutOptions{})
	w.in(c.Work, `for f in dos* unix*; do printf 'built\r\n' >>$f; done`)
	_, err := s.SavePatch(t.Context(), w.collect(c), w.patch)
	w.check(err)
	before := w.state(w.top)
	done, err := w.open().Apply(t.Context(), w.patch, w.logs(), ApplyOptions{})
	w.check(err)
	w.equal("applied", fmt.Sprint(len(done.Files), done.Files[0], done.Files[499]), "500 modified dos1 (+1 -0) modified unix99 (+1 -0)")
	undone, err := w.open().Undo(t.Context(), w.logs())
	w.check(err)
	w.equal("undone", fmt.Sprint(len(undone), undone[0], undone[499]), "500 modified dos1 (+0 -1) modified unix99 (+0 -1)")
	w.unchanged("after undo", w.top, before)
}

package repo

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"seconder/internal/environ/need"
)

// change takes the snapshot of a target, and returns it with the change's base.
func (w *world) change(target Target) (*Snapshot, string) {
	w.Helper()
	r := w.open()
	span, err := r.Resolve(w.Context(), target)
	w.check(err)
	s, err := r.SnapshotOf(w.Context(), span)
	w.check(err)
	w.Cleanup(func() { s.Close() })
	return s, span.Base
}

// key is what an approval of a target is bound to.
func (w *world) key(target Target) string {
	w.Helper()
	s, base := w.change(target)
	return base + " " + s.Tree
}

// shows checks the summary of a target's change, and returns its text.
func (w *world) shows(target Target, want string) string {
	w.Helper()
	s, base := w.change(target)
	summary, text := w.diff(s, base, s.Tree)
	w.equal(fmt.Sprintf("the change of %+v", target), summary, want)
	return text
}

func (w *world) uncovered(target Target) string {
	w.Helper()
	s, _ := w.change(target)
	paths, err := s.Uncovered(w.Context())
	w.check(err)
	return strings.Join(paths, " ")
}

func TestResolveFindsTheBaseOrSaysWhatToDo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	resolve := func(target Target) (Span, error) { return w.open().Resolve(t.Context(), target) }
	empty := w.sh("git hash-object -t tree /dev/null")
	span, err := resolve(Target{})
	w.check(err)
	w.equal("before the first commit", span.Base+" "+span.Branch(), empty+" main")
	w.sh(committed + `git checkout -q --orphan alone; commit other; git checkout -qb topic main; echo t >t; commit; git checkout -q main; echo m >m; commit
		git checkout -qb merged; git merge -q --no-edit topic; git checkout -q topic`)
	for target, want := range map[Target]string{
		{}: "topic topic", {Staged: true}: "topic topic", {Base: "main"}: "main~ topic", {Base: "topic", Head: "main"}: "main~ main",
		{Commit: "merged"}: "main merged", {Commit: "main~"}: empty + " ", {Base: empty, Head: "alone"}: empty + " alone",
	} {
		span, err := resolve(target)
		w.check(err)
		base, branch, _ := strings.Cut(want, " ")
		w.equal("from the root", fmt.Sprint(span.FromRoot()), fmt.Sprint(base == empty))
		w.equal(fmt.Sprintf("%+v", target), span.Base+" "+span.Branch(), w.sh("git rev-parse "+base)+" "+branch)
	}
	for target, want := range map[Target]string{
		{Base: "nope"}: "unknown base", {Base: "--all"}: "unknown base", {Base: "HEAD:a.txt"}: "unknown base", {Base: "alone"}: "share no commit",
		{Commit: "^main"}: "unknown commit", {Base: "main", Head: "nope"}: "unknown commit", {Commit: "main...topic"}: "use --base main --head topic",
	} {
		_, err := resolve(target)
		w.failsWith(err, want)
	}
	w.sh("git clone -q --depth 1 file://$PWD ../clone")
	w.top = w.base + "/clone"
	_, err = resolve(Target{Commit: "HEAD"})
	w.failsWith(err, "git fetch --deepen=1")
}

func TestAChangeKeepsItsTreeWhenItIsStagedAndCommitted(t *testing.T) {
	for name, script := range map[string]string{
		"root commit": "echo a >a; echo S=1 >.env",
		"files":       committed + "echo 10 >>a.txt; rm b.txt; ln -s a.txt link; echo x >run; chmod +x run",
		"env file":    "echo S=1 | tee .env >same.env\n" + committed + "echo S=2 >.env; echo S=3 >new.env",
		"CRLF":        committed + `printf 'S=1\r\n' >stored.env; commit; git config core.autocrlf true; printf '1\r\n2\r\n' | tee dos.txt .env >>stored.env`,
		"LFS":         "git lfs install >/dev/null; git lfs track '*.bin' >/dev/null\n" + committed + `printf 'new\0' >new.bin`,
		"submodule":   committed + submodule + "cd vendor/lib; echo 4 >>l.txt; echo S=1 >.env; commit",
		"sparse":      "mkdir in out; echo i >in/i; echo o >out/o\n" + committed + "git sparse-checkout set --cone --sparse-index in; echo more >>in/i",
		"merge":       committed + "git checkout -qb topic; echo t >t; commit; git checkout -q main; echo m >m; commit; git merge -q --no-commit topic 2>/dev/null",
		"split index": committed + "git update-index --split-index; echo n >n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name == "LFS" {
				need.Program(t, "git-lfs")
			}
			w := newWorld(t, script)
			want := w.key(Target{})
			base, _, _ := strings.Cut(want, " ")
			w.sh("git add -A 2>/dev/null")
			w.equal("uncovered", w.uncovered(Target{}), "")
			w.equal("staged", w.key(Target{Staged: true}), want)
			w.sh("commit")
			w.equal("the files since the base", w.key(Target{Base: base}), want)
			w.sh("echo later >later; echo S=9 >later.env; git add later.env")
			w.equal("committed", w.key(Target{Commit: "HEAD"}), want)
			w.equal("as a branch", w.key(Target{Base: base, Head: "main"}), want)
			s, _ := w.change(Target{Commit: "HEAD"})
			w.equal("git status in the checkout", w.in(w.checkout(s, CheckoutOptions{ReadOnly: true}).Work, "git status --short"), "")
		})
	}
}

func TestACheckoutShowsOnlyItsSubject(t *testing.T) {
	t.Parallel()
	w := newWorld(t, committed+`git checkout -qb feat; echo f >f; commit feature; git checkout -q main; echo OTHER >m; commit OTHER; git tag OTHER; git branch OTHER-work
		git checkout -qb work main~; echo staged >b.txt; git add b.txt; echo OTHER | tee b.txt marked >untracked; git add -N marked`)
	for target, want := range map[Target]string{
		{Staged: true}:               "## work\nM  b.txt\nfirst\nwork",
		{Commit: "feat"}:             "## feat\nfeature\nfirst\nfeat",
		{Commit: "feat~"}:            "## HEAD (no branch)\nfirst",
		{Base: "main", Head: "feat"}: "## feat\nfeature\nfirst\nfeat\nmain",
	} {
		s, _ := w.change(target)
		c := w.checkout(s, CheckoutOptions{ReadOnly: true})
		w.equal(fmt.Sprintf("git for %+v", target), w.in(c.Work, "git status -sb; git log --all --format=%s; git for-each-ref --format='%(refname:short)'"), want)
		w.in(c.Work, "! grep -r OTHER .")
		w.check(cmp.Or(c.Verify(t.Context()), c.Release()))
	}
}

func TestStagedIsTheIndexThatAHookIsGiven(t *testing.T) {
	t.Parallel()
	w := newWorld(t, committed+"echo 10 >>a.txt; git add a.txt; echo c >b.txt; export GIT_INDEX_FILE=.git/next-index; git read-tree HEAD; git add b.txt")
	w.shows(Target{Staged: true}, "modified a.txt")
	for _, index := range []string{".git/next-index", w.top + "/.git/next-index"} {
		w.env = w.env.With("GIT_INDEX_FILE=" + index)
		w.shows(Target{Staged: true}, "modified b.txt")
	}
	w.env = w.env.With("GIT_INDEX_FILE=gone")
	_, err := w.open().SnapshotOf(t.Context(), Span{Head: "HEAD", source: fromIndex})
	w.failsWith(err, "unset GIT_INDEX_FILE")

	w.env = w.env.With("GIT_INDEX_FILE=.git/next-index", "GIT_DIR=.git")
	w.shows(Target{Staged: true}, "modified b.txt")
	w.env = w.env.With("GIT_DIR=" + w.base)
	_, err = w.open().SnapshotOf(t.Context(), Span{Head: "HEAD", source: fromIndex})
	w.failsWith(err, "another repository")
}

func TestAStagedVersionThatNoFileHasIsUncovered(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "echo 1 | tee bad back assumed removed fine .env >bad.env\n"+committed+`echo BAD | tee bad back assumed fine new .env >bad.env; git add -A
		git update-index --assume-unchanged assumed; git rm -q --cached removed; echo GOOD | tee bad assumed new marked >bad.env; echo 1 >back; git add -N marked; touch -d 2020-01-01 fine .env`)
	w.equal("uncovered", w.uncovered(Target{}), "assumed back bad bad.env new removed")
	w.equal("uncovered in the index", w.uncovered(Target{Staged: true}), "")
	s, _ := w.change(Target{})
	changes, err := s.StagedOnly(t.Context())
	w.check(err)
	if len(changes) != 2 || changes[0].Path != "back" || changes[1].Status != "deleted in the index alone" {
		t.Errorf("StagedOnly gave %+v", changes)
	}
}

func TestABumpIsShownThoughTheSubmoduleWasNotUpdated(t *testing.T) {
	t.Parallel()
	w := newWorld(t, committed+submodule+`git config -f .gitmodules submodule.vendor/lib.ignore all; commit; git checkout -qb bump
		(cd vendor/lib; echo between >m.txt; commit; echo bumped >>l.txt; commit); git add -f vendor/lib; git commit -qm bump`)
	target := Target{Base: "main"}
	updated := w.key(target)
	w.sh("git -C vendor/lib checkout -q HEAD~2")
	w.shows(target, "modified vendor/lib/l.txt, modified vendor/lib/m.txt")
	w.equal("the key", w.key(target), updated)
	w.equal("uncovered", w.uncovered(target), "")

	w.sh("git -C vendor/lib checkout -q main~")
	w.equal("at a third commit", w.uncovered(target), "vendor/lib")
	w.sh("echo edit >vendor/lib/m.txt")
	span, _ := w.open().Resolve(t.Context(), target)
	_, err := w.open().SnapshotOf(t.Context(), span)
	w.failsWith(err, "git submodule update")

	unfetched := strings.Repeat("1", 40)
	w.sh("git -C vendor/lib checkout -qf main~2; git update-index --cacheinfo 160000," + unfetched + ",vendor/lib; git commit -qm bump")
	for _, target := range []Target{target, {Commit: "HEAD"}} {
		if text := w.shows(target, "modified vendor/lib"); !strings.Contains(text, "+Subproject commit "+unfetched) {
			t.Errorf("a commit that was never fetched is shown as %q", text)
		}
	}
}

func TestAnIgnoredFolderIsNoPlaceToStartFrom(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "mkdir -p spaces/one/src own kept new; echo k >kept/k; commit; printf 'spaces/\nkept/\n' >.gitignore; echo '*' >own/.gitignore")
	for dir, refused := range map[string]bool{"spaces": true, "spaces/one/src": true, "own": true, "kept": false, "new": false, "": false} {
		r, err := Open(t.Context(), w.top+"/"+dir, w.env)
		w.check(err)
		if err := r.CheckFolder(t.Context()); (err != nil) != refused {
			t.Errorf("from %q: %v", dir, err)
		}
	}
}

func TestARunOutlivesTheObjectsOfTheIndex(t *testing.T) {
	t.Parallel()
	w := newWorld(t, committed+"mkdir d; echo staged | tee d/new >>a.txt; git add -A; git write-tree")
	s := w.snapshot()
	w.check(s.CopyObjects(t.Context()))
	c := w.checkout(s, CheckoutOptions{})
	w.sh("echo again | tee d/new >>a.txt; git add -A; git gc -q --prune=now")
	w.in(c.Work, "git diff HEAD | grep -q +staged; echo built | tee -a d/new >>a.txt")
	summary, _ := w.diff(s, s.Tree, w.collect(c))
	w.equal("the builder's work", summary, "modified a.txt, modified d/new")
}

func TestLinksAreReadOnlyInsideTheTreeAndNeverToASecret(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `mkdir docs; echo rules >docs/rules; echo S=1 >.env; echo out >../out; ln -s docs folder; ln -s ../folder/rules docs/again; ln -s docs/again chain
		ln -s .env secret; ln -s ../out out; ln -s "$BASE/out" absolute; ln -s loop loop; ln -s nowhere dangling; commit`)
	s := w.snapshot()
	files := map[string]string{}
	for name := range strings.FieldsSeq("docs/rules chain folder secret out absolute loop dangling") {
		guides, err := s.guides(t.Context(), s.Head, []string{""}, name)
		w.check(err)
		for _, guide := range guides {
			files[guide.Path] = guide.Text
		}
	}
	w.equal("files", fmt.Sprintf("%q", files), `map["chain":"rules" "docs/rules":"rules"]`)
}

package repo

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

func TestAReviewersCheckoutHoldsNoInstructionsAndNoLink(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `mkdir -p src .opencode/plugins .claude; touch .opencode/plugins/x.js .claude/x opencode.json CLAUDE.md; ln -s ../home out; ln -s a.txt in
		`+committed+"echo approve >src/agents.MD")
	s := w.snapshot()
	w.uncommitted(s, "added src/agents.MD")
	const list = "find . ! -type d ! -name .git | LC_ALL=C sort | xargs; find . -type l | wc -l | xargs"
	for range 2 { // Each role takes over the other's checkout.
		c := w.checkout(s, CheckoutOptions{})
		w.equal("a builder's files", w.in(c.Work, list), "./.claude/x ./.opencode/plugins/x.js ./CLAUDE.md ./a.txt ./b.txt ./in ./opencode.json ./out ./src/agents.MD\n2")
		w.check(c.Release())
		c = w.checkout(s, CheckoutOptions{ReadOnly: true})
		w.equal("a reviewer's files", w.in(c.Work, list), "./a.txt ./b.txt ./in ./out\n0")
		w.equal("git status", w.in(c.Work, "git status --short"), "A  src/agents.MD")
		w.equal("writable", fmt.Sprint(c.GitWritable), "[]")
		w.check(c.Release())
	}
}

func TestNoLinksOutKeepsOnlyLinksThatStayInside(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "mkdir d; ln -s ../a.txt d/up; ln -s .. d/top; ln -s ./b.txt near; ln -s $BASE absolute; ln -s ../../home d/out; ln -s d/top/.. bent\n"+committed)
	s := w.snapshot()
	w.check(w.checkout(s, CheckoutOptions{}).Release())
	c := w.checkout(s, CheckoutOptions{NoLinksOut: true})
	w.equal("links", w.in(c.Work, "find . -type l | sort | xargs; git status --short; touch bent"), "./d/top ./d/up ./near")
	w.equal("the tree", w.collect(c), s.Tree)
}

func TestAKeptCheckoutCarriesNothingOver(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "echo '*.o' >.gitignore; mkdir one two locked open linked; for d in one two locked open linked; do echo $d >$d/f; done; echo s >same; echo m >mode; echo h >hard; mkdir ../outside; echo canary >../outside/f\n"+committed)
	s := w.snapshot()
	c := w.checkout(s, CheckoutOptions{})
	fresh, outside := w.state(c.Work), w.state(w.base+"/outside")
	same, err := lstat(c.Work + "/same")
	w.check(err)
	w.in(c.Work, `echo staged >left; git add left; git branch mine; git config alias.x y; echo x >x.o; mkfifo pipe; mkdir -p empty/dir; git init -q inner
		touch -r b.txt ../time; echo B >b.txt; touch -r ../time b.txt; chmod 600 mode; ln hard hard2
		mv one three; mv two one; mv three two; touch locked/x; chmod 0 locked; chmod 777 open; rm -r linked; ln -s $BASE/outside linked; ln -s $BASE/outside ../node_modules`)
	w.check(cmp.Or(c.Release(), c.Release()))
	c = w.checkout(s, CheckoutOptions{})
	w.unchanged("the kept checkout", c.Work, fresh)
	w.unchanged("what a link led to", w.base+"/outside", outside)
	w.equal("its git", w.in(c.Work, "git status --short --ignored; git branch; git config alias.x || git cat-file -e $(echo staged | git hash-object --stdin) || ls .. | xargs"),
		"* main\ngit history layers manifest work writable")
	if now, _ := lstat(c.Work + "/same"); !now.untouched(same) {
		t.Error("an untouched file was written again")
	}
}

func TestAKeptCheckoutFollowsTheUsersFilesAndLineEnds(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "mkdir d; echo 1 >d/x\n"+committed)
	for _, change := range []string{"", "rm -r d b.txt; echo file >d; mkdir b.txt; echo 1 >b.txt/x; chmod +x a.txt", "echo 'a.txt eol=crlf' >.gitattributes; rm a.txt; git checkout -q a.txt"} {
		w.sh(change)
		c := w.checkout(w.snapshot(), CheckoutOptions{})
		w.sh("diff -r -x .git . " + c.Work)
		w.check(c.Release())
	}
}

func TestAKeptFileIsNeverOlderThanTheUsersBuildOutput(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "echo out >.gitignore\n"+committed)
	w.build("", "")
	w.sh("sleep 0.02; echo other >a.txt; cp a.txt out; sleep 0.02; git checkout -q a.txt")
	w.in(w.checkout(w.snapshot(), CheckoutOptions{}).Work, "test a.txt -nt ../../project/out")
}

func TestGitAddWritesOnlyWhereItMay(t *testing.T) {
	t.Parallel()
	w := newWorld(t, committed+"echo n >n")
	c := w.checkout(w.snapshot(), CheckoutOptions{})
	before := w.state(c.GitReadable[0])
	w.equal("status", w.in(c.Work, "echo x >>a.txt; git add -A; git status --short"), "M  a.txt\nA  n")
	w.unchanged("the read-only git folder", c.GitReadable[0], before)

	w.sh("mv .git ../covered; mv ~/.cache ../covered") // as a sandbox does
	w.equal("history", w.in(c.Work, "git log --format=%s; git show :n"), "first\nn")
}

func TestVerifyNamesWhatMoved(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"sha1", "sha256"} {
		w := newWorld(t, "rm -rf .git; git init -q --object-format="+format+"\n"+committed+"git commit -q --allow-empty -m second; git branch other; git tag -a v1 -m v1")
		s := w.snapshot()
		w.sh("git commit -q --allow-empty -m meanwhile")
		for script, want := range map[string]string{
			"echo x >a.txt; git add -A; git pack-refs --all":        "",
			"git switch -qc mine; git commit -q --allow-empty -m x": "HEAD refs/heads/mine",
			"git update-ref refs/heads/other v1^{}~":                "refs/heads/other",
			"git tag -d v1":                                         "refs/tags/v1",
			"echo x >a.txt; git stash -q":                           "refs/stash",
			"rm .git; git init -q":                                  ".git",
			"git pack-refs --all; echo ../x >../git/commondir":      "commondir",
			"rm ../git/HEAD; ln -s refs/heads/main ../git/HEAD":     "HEAD",
			"git branch mine; git pack-refs --all":                  "refs/heads/mine",
			"mkfifo ../git/refs/pipe":                               "refs/pipe",
		} {
			c := w.checkout(s, CheckoutOptions{})
			w.equal("HEAD", w.in(c.Work, "git rev-parse HEAD"), s.Head)
			w.in(c.Work, script)
			var got string
			if err := c.Verify(t.Context()); err != nil {
				got = strings.NewReplacer("the agent moved ", "", " in its checkout", "", ",", "").Replace(err.Error())
			}
			w.equal(script, got, want)
			w.check(c.Release())
		}
	}
}

func TestSwitchAndRebaseKeepTheSetUpApartFromTheWork(t *testing.T) {
	t.Parallel()
	const setup = "echo made >generated; echo 10 >>a.txt; mkdir -p deps; echo d >deps/d"
	w := newWorld(t, "echo deps >.gitignore; mkdir d ../outside; echo 1 >d/x\n"+committed)
	s := w.snapshot()
	c := w.checkout(s, CheckoutOptions{})
	w.in(c.Work, setup)
	prepared := w.collect(c)
	w.in(c.Work, "(echo 0; seq 10) >a.txt; rm -r b.txt d; echo file >d; mkdir e; echo 2 >e/y")
	work, err := s.Rebase(t.Context(), prepared, w.collect(c), s.Tree)
	w.check(cmp.Or(err, c.Release()))
	summary, text := w.diff(s, s.Tree, work)
	w.equal("the work", summary, "modified a.txt, deleted b.txt, added d, deleted d/x, added e/y")
	if strings.Contains(text, "+10") {
		t.Errorf("the set-up's edit is in the work:\n%s", text)
	}

	c = w.checkout(s, CheckoutOptions{})
	w.in(c.Work, setup+"; ln -s $BASE/outside e; touch d/left")
	w.check(c.Switch(t.Context(), s.Tree, work))
	w.in(c.Work, `test -e generated; test -e deps/d; test ! -e b.txt; test ! -e $BASE/outside/y; git diff --quiet; rm generated`)
	w.equal("the tree", w.collect(c), work)
}

func TestEightRunsAtOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "echo S=1 >.env\n"+committed+"echo S=2 >.env")
	r, shared := w.open(), w.snapshot()
	var group errgroup.Group
	for i := range 8 {
		group.Go(func() error {
			for round := range 2 {
				name, s := fmt.Sprintf("%d-%d", i, round), shared
				if i%2 == 0 {
					var err error
					if s, err = r.Snapshot(t.Context()); err != nil {
						return err
					}
				}
				c, err := s.Checkout(t.Context(), filepath.Join(w.base, "runs", name), CheckoutOptions{})
				if err != nil {
					return err
				}
				written := os.WriteFile(filepath.Join(c.Work, name), nil, 0o644)
				tree, collected := c.Collect(t.Context())
				_, saved := s.SavePatch(t.Context(), tree, w.patch+name)
				done, err := r.Apply(t.Context(), w.patch+name, UndoLogs{Prefix: w.patch + name + ".undo"}, ApplyOptions{})
				if err := cmp.Or(written, collected, saved, err, c.Release()); err != nil {
					return err
				}
				w.equal("applied", strings.Join(pathsOf(done), " "), name)
			}
			return nil
		})
	}
	w.check(group.Wait())
	w.equal("files made", w.sh("ls ?-? | wc -l | xargs"), "16")
}

func TestReclaimDeletesOnlyWhatIsOld(t *testing.T) {
	t.Parallel()
	w := newWorld(t, committed)
	s := w.snapshot()
	w.check(w.checkout(s, CheckoutOptions{}).Release())
	const count = "find ~/.cache/seconder/kept ~/.cache/seconder/snapshots -mindepth 1 -maxdepth 1 | wc -l | xargs"
	w.check(Reclaim(w.env))
	w.equal("while new", w.sh(count), "2")
	old := time.Now().Add(-keptFor)
	w.check(cmp.Or(os.Chtimes(s.dir, old, old), os.Chtimes(s.repo.slots()[0], old, old), Reclaim(w.env)))
	w.equal("when old", w.sh(count), "0")
}

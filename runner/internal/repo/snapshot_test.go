package repo

import (
	"fmt"
	"strings"
	"testing"
)

func TestSnapshotSeesASameSizeEditRightAfterACommit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, committed+"echo c >b.txt; sleep 1.1")
	w.uncommitted(w.snapshot(), "modified b.txt")
}

func TestSnapshotFollowsEveryIgnoreFile(t *testing.T) {
	t.Parallel()
	w := newWorld(t, committed+`mkdir -p ~/.config/git; printf '\xef\xbb\xbfglobal\r\nagain' >~/.config/git/ignore; printf '\xef\xbb\xbflocal\n!again\n' >.git/info/exclude; touch global local again named`)
	w.uncommitted(w.snapshot(), "added again, added named")
	w.sh("echo named >~/mine; git config core.excludesFile '~/mine'")
	w.uncommitted(w.snapshot(), "added again, added global")
	w.build("echo m >mine; rm global; mkdir x; touch x/named x/local", "deleted global, added mine")
}

func TestSnapshotLeavesItsOwnCacheOut(t *testing.T) {
	t.Parallel()
	w := newWorld(t, committed)
	w.env = w.env.With("XDG_CACHE_HOME=" + w.top + "/.cache")
	s := w.snapshot()
	c, err := s.Checkout(t.Context(), w.top+"/.cache/seconder/work/1", CheckoutOptions{})
	w.check(err)
	w.equal("the tree during a run", w.snapshot().Tree, s.Tree)
	w.check(c.Release())
}

func TestDiffKeepsEachFilesPatchApart(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `seq 50 >old; echo x >typed; echo x >run; echo 1 >go.sum; printf 'a\0' >logo.png; printf 'a\0' >was.bin; echo 1 >hidden.go; mkdir dir dir2; echo 1 | tee dir/f >dir2/f; commit
		mv old new; echo 51 >>new; rm typed; ln -s run typed; chmod +x run; echo 2 >go.sum; printf 'b\0' >logo.png; echo readable >was.bin; : >empty; echo 2 | tee dir/f >dir2/f
		printf 'diff --git a/x b/x\nBinary files differ' >tricky; head -c 200000 /dev/zero | tr '\0' x >long; echo 'hidden.go -diff' >.gitattributes; echo 2 >hidden.go`)
	s := w.snapshot()
	w.uncommitted(s, "added .gitattributes, modified dir/f, modified dir2/f, added empty, modified go.sum, modified hidden.go, modified logo.png (binary), "+
		"added long, renamed new, modified run, added tricky, modified typed, modified was.bin")
	changes, err := s.Diff(t.Context(), s.Head, s.Tree, nil)
	w.check(err)
	for _, c := range changes {
		if c.Path == "was.bin" {
			_, hunk, _ := strings.Cut(c.Diff, "@@ ")
			w.equal("text in place of a binary file", hunk, "-0,0 +1 @@\n+readable\n")
		} else if c.Kind == Text {
			w.equal("the diff of "+c.Path, c.Diff, w.sh(fmt.Sprintf("git add -A; git diff -a HEAD -- %s %s", c.Path, c.OldPath))+"\n")
		}
	}
	summary, _ := w.diff(s, s.Head, s.Tree, "dir/", "run", "*")
	w.equal("only some paths", summary, "modified dir/f, modified run")
}

func TestWhatIsTooLargeIsNamedAndNeverPassesForBinary(t *testing.T) {
	t.Parallel()
	w := newWorld(t, committed+"dd if=/dev/null of=disk.img bs=1 seek=50000000000 2>/dev/null; head -c 17000000 /dev/zero | tr '\\0' x >data.txt; echo z >z.txt")
	s := w.snapshot()
	w.uncommitted(s, "added data.txt (large), added disk.img (large), added z.txt")
	w.equal("a second snapshot", w.snapshot().Tree, s.Tree)
}

func TestAHugeTrackedFileIsChangedOnlyIfItsContentIs(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fmt.Sprintf("dd if=/dev/null of=huge bs=1 seek=%d 2>/dev/null; commit; touch -t 202001010000 huge", maxFile+1))
	w.uncommitted(w.snapshot(), "")
	w.sh("echo x >>huge")
	w.uncommitted(w.snapshot(), "modified huge (large)")
}

func TestDiffFromAnOlderCommitLooksIntoSubmodules(t *testing.T) {
	t.Parallel()
	w := newWorld(t, committed+"git init -q ../inner; (cd ../inner; echo 1 >i; commit)\n"+submodule+
		"cd vendor/lib; git submodule -q add \"$BASE/inner\" inner; commit; cd ../..; commit; (cd vendor/lib/inner; echo 2 >i; commit; cd ..; commit); commit")
	s := w.snapshot()
	w.uncommitted(s, "")
	summary, _ := w.diff(s, w.sh("git rev-parse HEAD~"), s.Tree)
	w.equal("the last commit", summary, "modified vendor/lib/inner/i")
}

func TestDiffInAPartialCloneSaysHowToFetch(t *testing.T) {
	t.Parallel()
	w := newWorld(t, committed+"echo c >b.txt; commit; git config uploadpack.allowFilter true; git clone -q --filter=blob:none file://$PWD ../clone")
	w.top = w.base + "/clone"
	s, base := w.snapshot(), w.sh("git rev-parse HEAD~")
	_, err := s.Diff(t.Context(), base, s.Tree, nil)
	w.failsWith(err, "run git diff "+base[:12])
	w.sh("git diff " + base[:12])
	summary, _ := w.diff(s, base, s.Tree)
	w.equal("once fetched", summary, "modified b.txt")
}

func TestReadGivesFilesButNoEnvFile(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "echo S=1 >.env; mkdir d; echo 1 >$'d/a\\nb'; : >empty\n"+committed+"echo new >b.txt")
	s := w.snapshot()
	files, err := s.Read(t.Context(), s.Tree, []string{"b.txt", ".env", "d", "d/a\nb", "empty", "absent", "../x", "b.txt"})
	w.check(err)
	w.equal("files", fmt.Sprintf("%q", files), `map["b.txt":"new\n" "d/a\nb":"1\n" "empty":""]`)
}

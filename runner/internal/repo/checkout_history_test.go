package repo

import (
	"fmt"
	"strings"
	"testing"
)

// allObjects prints the content of every object that a git has.
const allObjects = "git --no-replace-objects cat-file --batch-all-objects --batch"

// checkHistory checks that a new checkout's git has exactly the objects that HEAD reaches, and returns the tips of its layers.
func (w *world) checkHistory() string {
	w.Helper()
	c := w.checkout(w.snapshot(), CheckoutOptions{})
	w.equal("the objects", w.in(c.Work, "git fsck --connectivity-only >&2; git cat-file --batch-all-objects --batch-check='%(objectname)'"),
		w.sh("git rev-list --objects --no-object-names HEAD | sort"))
	var tips []string
	for _, l := range c.history.Layers {
		tips = append(tips, l.Tip)
	}
	w.check(c.Release())
	return w.sh("git log --no-walk=unsorted --format=%s " + strings.Join(tips, " ") + " | xargs")
}

func TestAKeptHistoryHoldsExactlyWhatHeadReaches(t *testing.T) {
	t.Parallel()
	w := newWorld(t, committed+`step() { echo $1 >$1; commit $1; }; step a; step b; git branch side HEAD~; git tag -a v1 -m later; git tag -d v1
		echo loose >.env; git add .env; git reset -q; rm .env; echo stashed >b; git stash -q`)
	for _, c := range [][2]string{
		{"", "b"},
		{"", "b"},
		{"echo c >c; commit c", "b c"},
		{"git commit -q --amend -m C", "b C"},
		{"git checkout -q HEAD~", "b"},
		{"git checkout -q side; echo s >s; commit s", "a s"},
		{"git checkout -q main; git gc -q", "a C"},
		{"git merge -q side -m m", "a C m"},
		{"git checkout -q main~4", "first"},
		{"git checkout -q --orphan new; commit root", "root"},
	} {
		w.sh(c[0])
		w.equal("the layers after "+c[0], w.checkHistory(), c[1])
	}
	for i := range maxLayers {
		w.sh(fmt.Sprint("git commit -q --allow-empty -m ", i))
		w.checkHistory()
	}
	w.equal("after many commits", w.checkHistory(), "root 7")
	w.sh("rm -rf ~/.cache/seconder/kept/*/history/1/pack/*")
	w.equal("after damage", w.checkHistory(), "root 7")
}

func TestNothingLaterThanAnOlderCommitIsInAKeptHistory(t *testing.T) {
	t.Parallel()
	w := newWorld(t, committed+"echo bug >a.txt; commit bug; git tag -a v1 -m LATER; git branch LATER; echo LATER >a.txt; commit LATER; echo LATER >b.txt")
	for range 2 {
		w.check(w.checkout(w.snapshot(), CheckoutOptions{}).Release())
		s, _ := w.change(Target{Commit: "HEAD~"})
		c := w.checkout(s, CheckoutOptions{ReadOnly: true})
		w.lacks("the checkout", w.in(c.Work, everything+"; git for-each-ref; "+allObjects+"; for pack in $(find .. -name '*.idx'); do git verify-pack -v $pack; done"),
			"LATER", w.sh("git rev-parse HEAD"))
		w.equal("the log", w.in(c.Work, "git log --all --format=%s"), "bug\nfirst")
		w.check(c.Release())
	}
}

func TestNoVersionOfASecretFileIsInTheHistory(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `mkdir $'odd\nname' .env-dir; echo plain >.env-dir/f; touch empty.env empty
		for f in .env id_rsa .npmrc $'odd\nname/.env'; do (seq 99; echo "CANARY $f") >"$f"; done; seq 99 >like`+"\n"+committed+`
		git rm -rq .env id_rsa .npmrc odd*; git tag -a v1 -m v1
		for i in {1..2100}; do printf 'commit refs/heads/main\ncommitter T <t@example.com> %d +0000\ndata 0\n' $((1900000000 + i)); ((i > 1)) || printf 'from v1\ndeleteall\n'; done | git fast-import --quiet
		git reset -q --hard; git gc -q`)
	c := w.checkout(w.snapshot(), CheckoutOptions{ReadOnly: true})
	w.lacks("the objects", w.in(c.Work, allObjects), "CANARY")
	w.equal("old files", w.in(c.Work, "git show v1:.env v1:empty v1:.env-dir/f; git show v1:like | wc -l | xargs; git describe --abbrev=0"),
		"seconder withholds the content of this secret file.\nplain\n99\nv1")
}

func TestALargeHistoryIsCutAsAShallowCloneIs(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "git config core.compression 0; echo CANARY >.env\n"+committed+fmt.Sprintf(`git rm -q .env; git branch old
		head -c %d /dev/zero >huge; commit huge; rm huge; commit third; echo 4 >b.txt; commit fourth`, maxHistoryBytes))
	s, _ := w.change(Target{Base: "old"})
	c := w.checkout(s, CheckoutOptions{})
	w.equal("the log", w.in(c.Work, "git log --format=%s | xargs; git branch | xargs; git diff --name-only old | xargs"), "fourth third\n* main old\n.env b.txt")
	w.lacks("the objects", w.in(c.Work, "git diff old; "+allObjects), "CANARY")
	w.check(c.Release())

	// The merged branch starts beyond the cut, so the kept layer lacks the files that it shares with its start.
	w.sh("git checkout -q old; echo s >s; commit side; git checkout -q main; git merge -q old -m merge")
	w.in(w.checkout(w.snapshot(), CheckoutOptions{}).Work, "git log -p >/dev/null")
}

func TestAPartialCloneIsCopiedAsFarAsItGoes(t *testing.T) {
	t.Parallel()
	for _, filter := range []string{"blob:none", "tree:0"} {
		w := newWorld(t, "mkdir d; echo 1 >d/f; echo a >.npmrc\n"+committed+`echo 2 >d/f; echo b >.npmrc; commit second; git config uploadpack.allowFilter true
			mv .git ../origin; rm -rf ./* .npmrc; git clone -q --filter=`+filter+` file://$BASE/origin .`)
		before := w.state(w.top + "/.git/objects")
		c := w.checkout(w.snapshot(), CheckoutOptions{})
		w.equal(filter, w.in(c.Work, "git log --format=%s; git show HEAD:d/f; git status --short; ! git show HEAD~:d/f 2>/dev/null"), "second\nfirst\n2")
		w.unchanged("the user's objects", w.top+"/.git/objects", before)
		w.check(c.Release())
		w.sh("git show HEAD~:d/f")
		w.equal("once it is fetched", w.in(w.checkout(w.snapshot(), CheckoutOptions{}).Work, "git show HEAD~:d/f"), "1")
	}
}

package repo

import (
	"strings"
	"testing"

	"seconder/internal/secret"
)

const envFiles = `mkdir app; echo SECRET=older >.env; commit
	for f in .env app/PROD.ENV .env.edited .env.staged .env.gone .env.moved; do (seq 20; echo SECRET=committed$f) >$f; done
	echo SAMPLE=1 | tee .env.example >copy.env; ln -s .env link; echo .env.local >.gitignore
	` + committed + `echo SECRET=private1 >>.env.edited; echo SECRET=private2 >new.env; echo SECRET=private3 >.env.local
	echo SECRET=staged >.env.staged; git add .env.staged; rm .env.gone .env.moved; seq 20 >moved.txt; ln -s SECRET=private4 z.env`

func TestEnvFilesAreNamedAndNeverShown(t *testing.T) {
	t.Parallel()
	w := newWorld(t, envFiles)
	s := w.snapshot()
	shown := w.uncommitted(s, "modified .env.edited (env), deleted .env.gone (env), deleted .env.moved (env), modified .env.staged (env), added moved.txt, added new.env (env), added z.env (env)")
	for _, options := range []CheckoutOptions{{ReadOnly: true}, {}} {
		c := w.checkout(s, options)
		shown += w.in(c.Work, `set +e; grep -rs SECRET .; cat link; git diff HEAD; git diff --text HEAD; git log -p --all; git log -p --text; git show
			git grep SECRET; git grep --cached -a SECRET; git grep -a SECRET HEAD HEAD~; git blame HEAD -- .env
			git show HEAD:.env HEAD~:.env :.env HEAD:app/PROD.ENV HEAD:.env.gone :.env.staged :.env.edited; git cat-file -p HEAD:.env.edited; true`)
		w.equal("env files in the checkout", w.in(c.Work, "find . -iname '*.env*'"), "./.env.example")
		w.equal("the sample", w.in(c.Work, "git show HEAD:.env.example"), "SAMPLE=1")
		w.equal("deleted files", w.in(c.Work, "git add -A; git diff HEAD --name-only --no-renames --diff-filter=D"), ".env.gone\n.env.moved")
		w.equal("uncommitted content in any store", w.in(c.Work, "git --no-replace-objects cat-file --batch-all-objects --batch | grep -ac SECRET=private || true"), "0")
		w.equal("the tree of an untouched checkout", w.collect(c), s.Tree)
		w.check(c.Release())
	}
	if i := strings.Index(shown, "SECRET="); i >= 0 {
		t.Errorf("a secret was shown: %s", shown[max(0, i-300):min(len(shown), i+40)])
	}
}

func TestAKeptCheckoutHidesEnvFilesCommittedSince(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "echo SECRET=1 >.env\n"+committed)
	w.build("", "")
	w.sh("echo SECRET=2 >.env; commit; git rm -q .env; commit")
	c := w.checkout(w.snapshot(), CheckoutOptions{})
	w.equal("old versions", w.in(c.Work, "git show HEAD~:.env HEAD~2:.env | sort -u"), "seconder withholds the content of this env file.")
}

func TestTheTreeFollowsAnEnvFilesContent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "echo A=1 >.env\n"+committed)
	clean := w.snapshot().Tree
	w.sh("echo A=2 >.env")
	edited := w.snapshot().Tree
	w.sh("git add .env")
	w.equal("staged", w.snapshot().Tree, edited)
	w.sh("echo A=3 >.env")
	if again := w.snapshot().Tree; again == edited || edited == clean {
		t.Error("an edit to an env file left the tree as it was")
	}
	w.sh("echo A=1 >.env")
	w.equal("as committed again", w.snapshot().Tree, clean)
}

func TestAnExemptFileIsAnOrdinaryFile(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "echo A=1 >test.env\n"+committed+"echo A=2 >test.env")
	r := w.open()
	r.Exempt = secret.Exempt{"test.env"}
	s, err := r.Snapshot(t.Context())
	w.check(err)
	w.uncommitted(s, "modified test.env")
	w.in(w.checkout(s, CheckoutOptions{ReadOnly: true}).Work, "grep -q A=2 test.env; git diff HEAD | grep -qx -- -A=1")
}

func TestABuildersEnvFileNeverReplacesTheUsers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, envFiles)
	c := w.build("for f in .env new.env .env.local fixture.env; do echo MINE=1 >$f; done; rm -r app 2>/dev/null || true; echo file >app", "added fixture.env (env)")
	w.equal("omitted", omitted(c), ".env app new.env")
	w.equal("ignored", strings.Join(c.Ignored, " "), ".env.local")
	w.sh("! grep -q SECRET ../work.patch")

	s := w.snapshot()
	merged, err := s.Merge(t.Context(), w.patch)
	w.check(err)
	w.in(w.checkout(s, CheckoutOptions{Tree: merged}).Work, "grep -q MINE fixture.env; test ! -e .env")
	w.in(w.checkout(s, CheckoutOptions{Tree: merged, ReadOnly: true}).Work, "test ! -e fixture.env")

	w.sh("echo SECRET=since >fixture.env")
	w.refuses("fixture.env")
	_, err = w.open().Apply(t.Context(), w.patch, w.logs(), ApplyOptions{Markers: true})
	w.conflictIn(err, "fixture.env")
	w.equal("with markers", w.sh("cat fixture.env; rm fixture.env"), "SECRET=since")
	w.equal("applied", strings.Join(w.apply(), " "), "fixture.env")
	w.equal("applied again", strings.Join(w.apply(), " "), "")
}

package repo

import (
	"path/filepath"
	"strings"
	"testing"
)

// relatedHistory has a function with a caller and a test, and a schema that changes along with it.
const relatedHistory = `mkdir lib app db test misc
	printf 'def parse_price(text):\n    return 1\n' >lib/money.py
	printf 'total = parse_price(cell)\n' >'app/check out.py'
	echo 'assert True' >test/test_money.py
	for i in 1 2 3 4 5 6 7 8 9; do echo "x$i" >misc/other$i.py; done
	echo a >db/schema.sql; commit
	for i in 1 2 3; do echo "# $i" >>lib/money.py; echo $i >>db/schema.sql; commit; done
`

const (
	renameFunction = "sed s/parse_price/read_amount/ lib/money.py >../new; cat ../new >lib/money.py\n"
	relatedByText  = "app/check out.py: still has \"parse_price\", which the change removed\n"
	relatedByName  = "test/test_money.py: is a test named after \"lib/money.py\"\n"
	relatedByPast  = "db/schema.sql: has changed together with \"lib/money.py\" before\n"
)

func (w *world) related(s *Snapshot, base string) string {
	w.Helper()
	changes, err := s.Diff(w.Context(), base, s.Tree, nil)
	w.check(err)
	files, err := s.Related(w.Context(), base, s.Tree, changes)
	w.check(err)
	var lines strings.Builder
	for _, f := range files {
		lines.WriteString(f.Path + ": " + f.Why + "\n")
	}
	return lines.String()
}

func TestRelatedFindsCallersTestsAndCompanions(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, dir, want string }{
		"whole":   {"", "project", relatedByPast + relatedByText + relatedByName},
		"depth 1": {"git clone -q --depth 1 file://$PWD ../clone; cd ../clone\n", "clone", relatedByText + relatedByName},
		"depth 3": {"git clone -q --depth 3 file://$PWD ../clone; cd ../clone\n", "clone", relatedByPast + relatedByText + relatedByName},
		"blobs of app missing": {
			"git config uploadpack.allowFilter true; git clone -q --filter=blob:none --sparse file://$PWD ../clone; cd ../clone; git sparse-checkout set lib test db\n",
			"clone", relatedByPast + relatedByName,
		},
		"old trees missing": {"git config uploadpack.allowFilter true; git clone -q --filter=tree:0 file://$PWD ../clone; cd ../clone\n", "clone", relatedByText + relatedByName},
		"secrets, links and binaries": {
			"for f in .env lib/money.env lib/money.pem; do echo 'parse_price=1' >$f; done; printf 'parse_price\\0' >lib/money.o; ln -s money.py lib/link.py; commit; echo read_amount=1 | tee .env >lib/.env.local\n",
			"project", relatedByPast + relatedByText + relatedByName,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, relatedHistory+c.script+renameFunction)
			w.top = filepath.Join(w.base, c.dir)
			s := w.snapshot()
			w.equal("related", w.related(s, s.Head), c.want)
		})
	}
}

func TestRelatedKnowsNothingLaterThanTheSubject(t *testing.T) {
	t.Parallel()
	w := newWorld(t, relatedHistory+renameFunction+`commit; git tag subject
		for i in 1 2 3; do echo "read_amount($i)" | tee -a lib/money.py lib/later.py >>misc/other1.py; commit; done`)
	r := w.open()
	span, err := r.Resolve(t.Context(), Target{Commit: "subject"})
	w.check(err)
	s, err := r.SnapshotOf(t.Context(), span)
	w.check(err)
	defer s.Close()
	w.equal("related", w.related(s, span.Base), relatedByPast+relatedByText+relatedByName)
}

func TestRelatedFindsACallerBehindManyFilesAndHugeOnes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, relatedHistory+`for i in $(seq 3000); do echo 1 >lib/small$i.py; done
		for i in 1 2; do seq $i 1000000 >lib/table$i.py; done; mkdir z; git mv app z; commit
		`+renameFunction)
	s := w.snapshot()
	if got := w.related(s, s.Head); !strings.Contains(got, "z/"+relatedByText) {
		t.Errorf("got\n%s", got)
	}
}

func TestRelatedNamesTenAtMostAndNeedsNoCommit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "for i in $(seq 30); do echo 'f(x)' >f$i.c; done")
	w.equal("before the first commit", w.related(w.snapshot(), ""), "")
	w.sh("commit; echo 'g(x)' >f1.c")
	s := w.snapshot()
	if got := w.related(s, s.Head); strings.Count(got, "\n") != 10 || strings.Contains(got, "f1.c:") {
		t.Errorf("got\n%s", got)
	}
}

func TestRelatedFollowsAMovedFileAndFindsTheListOfModules(t *testing.T) {
	t.Parallel()
	w := newWorld(t, relatedHistory+"echo 'import money' >lib/__init__.py; git mv db storage; commit; echo y >lib/tax.py; git rm -q misc/other1.py\n"+renameFunction)
	s := w.snapshot()
	got := w.related(s, s.Head)
	for _, want := range []string{strings.Replace(relatedByPast, "db/", "storage/", 1), "lib/__init__.py: stands for a folder in which \"lib/tax.py\" comes or goes\n", relatedByText} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}

func TestRelatedStartsNoProgramOfTheRepository(t *testing.T) {
	t.Parallel()
	// The last commit has a signature to check, and the clone lacks files to fetch.
	w := newWorld(t, "echo '* diff=x filter=x' >.gitattributes\n"+relatedHistory+`
		git update-ref HEAD $(git cat-file commit HEAD | awk '{ print } /^committer/ { print "gpgsig -----BEGIN PGP SIGNATURE-----" }' | git hash-object -wt commit --stdin)
		git config uploadpack.allowFilter true; git clone -q --filter=blob:none --sparse file://$PWD ../clone; cd ../clone; git sparse-checkout set lib test db
		printf '#!/bin/sh\necho "$*" >>"%s/started"\n' "$BASE" >../trap; chmod +x ../trap
		for config in .git/config ~/.gitconfig; do
			for key in core.fsmonitor core.pager pager.log diff.external diff.x.textconv diff.x.command filter.x.smudge remote.origin.uploadpack gpg.program; do
				git config -f $config $key "$BASE/trap"
			done
			git config -f $config log.showSignature true
		done
		`+renameFunction)
	w.top = filepath.Join(w.base, "clone")
	s := w.snapshot()
	w.equal("related", w.related(s, s.Head), relatedByPast+relatedByName)
	w.equal("programs started", w.sh("cat ../started 2>/dev/null || true"), "")
	for _, command := range []string{"git log -1", "git cat-file blob 'HEAD:app/check out.py'"} {
		w.equal("a trap for "+command, w.sh(command+" >/dev/null 2>&1 || true; test -s ../started; rm ../started; echo yes"), "yes")
	}
}

package repo

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func (w *world) failsWith(err error, want string) {
	w.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		w.Errorf("got the error %v, want one with %q", err, want)
	}
}

func TestOpenFindsTheWorkTreeOrSaysWhatToDo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "mkdir -p a/b; ln -s project ../link; git init -q --bare ../bare")
	hookEnv := w.env.With("GIT_DIR="+filepath.Join(w.base, "bare"), "GIT_INDEX_FILE=elsewhere")
	r, err := Open(t.Context(), filepath.Join(w.base, "link/a/b"), hookEnv)
	w.check(err)
	w.equal("Top", r.Top, w.top)
	w.equal("Prefix", r.Prefix, "a/b/")
	for _, dir := range []string{"home", "bare", "project/.git", "missing"} {
		_, err := Open(t.Context(), filepath.Join(w.base, dir), w.env.With("GIT_CEILING_DIRECTORIES="+w.base))
		w.failsWith(err, "run git init")
	}
}

func TestHoldsSeesThroughLinks(t *testing.T) {
	t.Parallel()
	w := newWorld(t, committed+"git worktree add -q ../linked; cd ..; mkdir linked/sub linked2; ln -s linked/sub in; ln -s linked/not/yet dangling; ln -s ../home linked/out; ln -s loop loop")
	w.top = filepath.Join(w.base, "linked")
	for path, want := range map[string]bool{
		"linked": true, "linked/new/deep": true, "in/x": true, "in/../x": true, "dangling/x": true, "project/.git/x": true, "missing/../linked": true,
		"linked2": false, "linked/../x": false, "linked/out/x": false, "loop/x": false, "": false,
	} {
		if got := w.open().Holds(w.base + "/" + path); got != want {
			t.Errorf("Holds(%q) = %v", path, got)
		}
	}
}

func TestCommittedReadsTheCommitAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "echo old >policy; : >empty; ln -s policy link; head -c 2000000 /dev/zero >big; commit; echo new | tee policy >other")
	read := func(path string) ([]byte, error) { return w.open().Committed(t.Context(), "HEAD", path) }
	for path, want := range map[string]string{"policy": `"old\n" true`, "empty": `"" true`, "other": `"" false`} {
		data, err := read(path)
		w.check(err)
		w.equal(path, fmt.Sprintf("%q %v", data, data != nil), want)
	}
	for _, path := range []string{"link", "big"} {
		_, err := read(path)
		w.failsWith(err, "must be a regular file")
	}
}

func TestIgnoredDirsIncludesThoseOfSubmodules(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "printf 'node_modules/\n*.log\n' >.gitignore; mkdir -p web/node_modules/x new/node_modules; touch web/app web/node_modules/x/y new/node_modules/z x.log\n"+
		committed+submodule+"touch new/file; mkdir vendor/lib/out.o; touch vendor/lib/out.o/x")
	dirs, err := w.open().IgnoredDirs(t.Context())
	w.check(err)
	w.equal("ignored folders", strings.Join(dirs, " "), "new/node_modules vendor/lib/out.o web/node_modules")
}

func TestNoProgramOfTheRepositoryOrItsConfigStarts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "echo '* diff=x merge=x' >.gitattributes; echo '*.f filter=x' >>.gitattributes; echo f >x.f\n"+committed+submodule+`
		mkdir ../hooks; printf '#!/bin/sh\necho "$0 $*" >>"%s/started"\n' "$BASE" >../trap; chmod +x ../trap
		for hook in post-index-change post-checkout reference-transaction pre-auto-gc; do cp ../trap ../hooks/$hook; done
		echo more | tee -a b.txt x.f >>vendor/lib/l.txt
		for config in .git/config .git/modules/vendor/lib/config ~/.gitconfig; do
			for key in core.fsmonitor core.pager pager.diff-tree core.sshCommand core.alternateRefsCommand filter.x.clean filter.x.smudge diff.x.textconv diff.x.command merge.x.driver remote.origin.uploadpack gpg.program; do
				git config -f $config $key "$BASE/trap"
			done
			git config -f $config core.hooksPath "$BASE/hooks"
		done
		git config diff.external "$BASE/trap"; git config remote.origin.url ../lib; git config remote.origin.promisor true`)
	r := w.open()
	_, err := r.IgnoredDirs(t.Context())
	w.check(err)
	for _, ref := range []string{strings.Repeat("1", 40), ":a.txt"} {
		_, err = r.Resolve(t.Context(), Target{Base: ref})
		w.failsWith(err, "unknown base")
	}
	s := w.snapshot()
	w.uncommitted(s, "modified b.txt, modified vendor/lib/l.txt, modified x.f (filtered)")
	c := w.checkout(s, CheckoutOptions{ReadOnly: true})
	w.in(c.Work, "git status; git diff HEAD; git log -p; git blame a.txt")
	w.check(cmp.Or(c.Verify(t.Context()), c.Release()))
	w.build("echo built >>a.txt; touch x.f; git add -A; git checkout HEAD -- b.txt", "modified a.txt, modified b.txt")
	w.sh("(echo 0; cat a.txt) >../a; cat ../a >a.txt")
	w.apply()
	w.undo()
	w.equal("programs started", w.sh("cat ../started 2>/dev/null || true"), "")
	w.equal("the traps work", w.sh("git status >/dev/null 2>&1 || true; test -s ../started; echo yes"), "yes")
}

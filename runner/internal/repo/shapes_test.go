package repo

import (
	"cmp"
	"path/filepath"
	"testing"

	"seconder/internal/environ/need"
)

// shape is a kind of repository that people have. Each has a file a.txt.
type shape struct {
	name    string
	needs   string
	script  string // makes it
	dir     string // where seconder starts, from the folder above the repository
	change  string // the user's uncommitted change
	status  string // git status in the checkout
	look    string // a script that must succeed in the checkout
	builder string // what the builder does, beside editing a.txt
	work    string // all that it changed
	applied string // a script that must succeed after apply
}

const (
	committed = "seq 9 >a.txt; echo b >b.txt; commit first\n"
	submodule = `(mkdir ../lib; cd ../lib; git init -q; seq 3 >l.txt; echo m >m.txt; echo '*.o' >.gitignore; commit)
		git submodule -q add ../lib vendor/lib; commit` + "\n"
)

var shapes = []shape{{
	name:   "dirty",
	script: committed + "echo '*.log' >.gitignore; commit; echo staged >>b.txt; git add b.txt; echo more >>b.txt; echo n >new.txt; echo x >x.log",
	change: "modified b.txt, added new.txt", status: "M  b.txt\nA  new.txt",
	look: `test ! -e x.log; git diff HEAD | grep -q +more; git diff --quiet; git blame a.txt >/dev/null; test "$(git branch --show-current)" = main; test -z "$(git remote)"`,
}, {
	name: "no commit yet", script: "seq 9 >a.txt; echo b >b.txt; git add b.txt",
	change: "added a.txt, added b.txt", status: "A  a.txt\nA  b.txt",
}, {
	name: "detached HEAD", script: committed + "echo c >c.txt; commit; git checkout -q HEAD~",
	look: "test ! -e c.txt; ! git rev-parse -q --verify main; ! git symbolic-ref -q HEAD",
}, {
	name: "linked worktree", script: committed + "git worktree add -q ../linked -b topic; echo c >../linked/c.txt; echo no >no.txt", dir: "linked",
	change: "added c.txt", status: "A  c.txt", look: `test "$(git branch --show-current)" = topic`,
}, {
	name: "a worktree within", script: committed + "git worktree add -q trees/one -b topic", look: "test ! -e trees",
}, {
	name: "shallow clone", script: committed + "echo c >c.txt; commit; git clone -q --depth 1 file://$PWD ../clone", dir: "clone",
	look: `test "$(git log --oneline | wc -l)" -eq 1; git rev-parse origin/main; test -z "$(git remote)"`,
}, {
	name: "borrowed objects", script: committed + "git clone -q --shared . ../clone", dir: "clone", look: "git show HEAD:b.txt",
}, {
	name: "submodule", script: committed + submodule + "echo 4 >>vendor/lib/l.txt; echo n >vendor/lib/n.txt; echo o >vendor/lib/x.o",
	change:  "modified vendor/lib/l.txt, added vendor/lib/n.txt",
	look:    "grep -q 4 vendor/lib/l.txt; test ! -e vendor/lib/x.o; test ! -e vendor/lib/.git",
	builder: "echo built >vendor/lib/m.txt", work: "modified a.txt, modified vendor/lib/m.txt", applied: "grep -q built vendor/lib/m.txt",
}, {
	name: "submodule at a new commit", script: committed + submodule + "cd vendor/lib; echo 4 >>l.txt; commit",
	change: "modified vendor/lib/l.txt", status: "M  vendor/lib",
}, {
	name: "submodule not checked out", script: committed + submodule + "git clone -q . ../clone", dir: "clone", look: "test -d vendor/lib",
}, {
	name:   "nested repositories",
	script: committed + "git init -q one; (cd one; echo 1 >x; commit; echo 2 >y); git init -q --object-format=sha256 two; (cd two; echo 3 >z; commit); git init -q bare",
	change: "added one/x, added one/y, added two/z", status: "A  one/x\nA  one/y\nA  two/z", look: "test ! -e one/.git",
	builder: "echo built >one/x", work: "modified a.txt, modified one/x",
}, {
	name: "LFS", needs: "git-lfs",
	script: `git lfs install >/dev/null; git lfs track '*.bin' >/dev/null; for f in same touched edited built; do printf "$f\0" >$f.bin; done
		` + committed + `touch -d 2020-01-01 touched.bin; printf 'new\0' >edited.bin`,
	change: "modified edited.bin (binary)", status: "M  edited.bin", look: "grep -qa same same.bin; grep -qa new edited.bin",
	builder: `touch same.bin; printf 'mine\0' >built.bin`, work: "modified a.txt, modified built.bin (binary)", applied: "grep -qa mine built.bin",
}, {
	name:   "clean filter",
	script: "git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'; echo '*.key filter=rot' >.gitattributes; echo plain >old.key; echo plain >same.key\n" + committed + "echo plainer >old.key; echo plain >new.key",
	change: "added new.key (env), modified old.key (filtered)", status: "A  new.key\nM  old.key", look: "! grep -r plain *.key",
}, {
	name:   "sparse checkout",
	script: "mkdir in out; echo i >in/i; echo o >out/o\n" + committed + "git sparse-checkout init --cone --sparse-index; git sparse-checkout set in; echo more >>in/i",
	change: "modified in/i", status: "M  in/i", look: "test ! -e out; git show HEAD:out/o",
	builder: "mkdir out; echo n >out/n", work: "modified a.txt, added out/n", applied: "test -e out/n; test ! -e out/o",
}, {
	name:   "partial sparse clone",
	script: "mkdir out; echo o >out/o\n" + committed + "git config uploadpack.allowFilter true; git clone -q --sparse --filter=blob:none file://$PWD ../clone", dir: "clone",
}, {
	name: "SHA-256", script: "rm -rf .git; git init -q --object-format=sha256; echo S=1 >.env\n" + committed + "echo more >>b.txt",
	change: "modified b.txt", status: "M  b.txt", look: "git log --oneline | grep -q first",
}, {
	name: "reftable, where git has it", script: "rm -rf .git; GIT_DEFAULT_REF_FORMAT=reftable git init -q\n" + committed, look: "git show main:a.txt",
}, {
	name: "split index, version 4", script: committed + "git update-index --index-version 4 --split-index; echo n >n; git add -N n",
	change: "added n", status: "A  n",
}, {
	name:   "merge in progress",
	script: committed + "echo c >c.txt; commit; git checkout -qb topic; echo theirs >b.txt; git rm -q c.txt; commit; git checkout -q main; echo ours | tee b.txt >c.txt; commit; git merge -q topic >/dev/null || true",
	change: "modified b.txt", status: "M  b.txt", look: "grep -q '^<<<<<<<' b.txt; test -e c.txt", applied: "git ls-files -u | grep -q b.txt",
}, {
	name: "autocrlf", script: `printf 'x\r\ny\r\n' >stored.txt; commit; git config core.autocrlf true; printf '1\r\n2\r\n' >dos.txt; git add dos.txt 2>/dev/null; seq 9 >a.txt; commit 2>/dev/null; touch -d 2020-01-01 *`,
	look:    `grep -q $'1\r' dos.txt; touch *`,
	builder: `printf '3\r\n' >>dos.txt; printf 'z\r\n' >>stored.txt`, work: "modified a.txt, modified dos.txt, modified stored.txt",
	applied: `printf '1\r\n2\r\n3\r\n' | cmp - dos.txt; printf 'x\r\ny\r\nz\r\n' | cmp - stored.txt; ! grep -q $'\r' a.txt`,
}, {
	name:    "line ends and encodings by attribute",
	script:  `printf '* text=auto\n*.bat eol=crlf\n*.rc working-tree-encoding=UTF-16LE\n' >.gitattributes; printf '1\r\n2\n3\r\n' >mixed.txt; printf 'x\0\n\0' >app.rc; seq 9 >a.txt; commit 2>/dev/null`,
	builder: `echo 4 >>mixed.txt; printf 'go\r\n' >run.bat; printf 'y\0\n\0' >>app.rc`, work: "modified a.txt, modified app.rc, modified mixed.txt, added run.bat",
	applied: `printf '1\r\n2\n3\r\n4\r\n' | cmp - mixed.txt; printf 'go\r\n' | cmp - run.bat; printf 'x\0\n\0y\0\n\0' | cmp - app.rc`,
}, {
	name: "odd names", script: `for f in ' a b' $'new\nline' '"q"' '*' -dash ':(x)y' 'é' 'back\slash'; do echo "$f" >"./$f"; done` + "\n" + committed + `echo x >>$'new\nline'`,
	change: "modified new\nline", status: `M  "new\nline"`,
	builder: `echo x >>'*'; echo y >':!new'; rm ./-dash; echo z >$'tab\t"'`, work: "modified *, deleted -dash, added :!new, modified a.txt, added tab\t\"",
}, {
	name: "odd folder", script: committed + `git clone -q . '../a:b "c" [d]'`, dir: `a:b "c" [d]`,
}, {
	name: "subfolder", script: "mkdir -p src/deep; echo d >src/deep/d\n" + committed + "echo n >n", dir: "project/src/deep",
	change: "added n", status: "A  n",
}, {
	name:   "assumed unchanged",
	script: "echo c >c.txt; echo d >d.txt\n" + committed + "git update-index --assume-unchanged a.txt b.txt d.txt; git update-index --skip-worktree c.txt; echo B >b.txt; echo C >c.txt; rm d.txt",
	change: "modified b.txt, modified c.txt, deleted d.txt", status: "M  b.txt\nM  c.txt\nD  d.txt",
}, {
	name:   "files that changed type",
	script: "mkdir d e; echo 1 >d/x; echo 2 >e/x; echo 3 >f; echo 4 >g; echo 5 >p\n" + committed + "rm -r d e f g p; echo file >d; ln -s .. e; mkdir f; echo inner >f/y; ln -s a.txt g; mkfifo p",
	change: "added d, deleted d/x, added e, deleted e/x, deleted f, added f/y, modified g, deleted p",
	status: "A  d\nD  d/x\nA  e\nD  e/x\nD  f\nA  f/y\nT  g\nD  p",
}, {
	name: "no file modes", script: "echo x >run; chmod +x run\n" + committed + "git config core.filemode false; chmod -x run; chmod +x b.txt", look: "test -x run",
}}

func TestEveryShapeOfRepositoryGoesTheWholeWay(t *testing.T) {
	for _, shape := range shapes {
		t.Run(shape.name, func(t *testing.T) {
			t.Parallel()
			if shape.needs != "" {
				need.Program(t, shape.needs)
			}
			w := newWorld(t, shape.script)
			w.top = filepath.Join(w.base, cmp.Or(shape.dir, "project"))
			top := w.open().Top
			before := w.state(top)

			s := w.snapshot()
			w.uncommitted(s, shape.change)
			w.equal("a second snapshot", w.snapshot().Tree, s.Tree)
			for range 2 { // new, then kept
				c := w.checkout(s, CheckoutOptions{})
				w.equal("git status in the checkout", w.in(c.Work, "git status --short --no-renames"), shape.status)
				w.in(c.Work, shape.look)
				w.equal("the tree of an untouched checkout", w.collect(c), s.Tree)
				w.check(cmp.Or(c.Verify(t.Context()), c.Release()))
			}
			w.build("echo built >>a.txt; git add a.txt\n"+shape.builder, cmp.Or(shape.work, "modified a.txt"))
			w.unchanged("the user's repository", top, before)

			merged, err := s.Merge(t.Context(), w.patch)
			w.check(err)
			w.apply()
			w.in(top, "grep -q built a.txt\n"+shape.applied)
			if shape.name != "LFS" { // The builder's file is stored whole, and the user's as a pointer.
				w.equal("the tree after apply", w.snapshot().Tree, merged)
			}
			w.undo()
			w.unchanged("after undo", top, before)
		})
	}
}

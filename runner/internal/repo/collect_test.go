package repo

import (
	"strings"
	"testing"
)

func omitted(c *Checkout) string {
	var paths []string
	for _, o := range c.Omitted {
		paths = append(paths, o.Path)
	}
	return strings.Join(paths, " ")
}

func TestCollectTrustsNothingInTheCheckout(t *testing.T) {
	const trap = `printf '#!/bin/sh\ntouch "%s/started"\n' "$BASE" >../trap; chmod +x ../trap; `
	for _, test := range []struct{ name, script, work, omitted, ignored, applied string }{
		{name: "its index", script: "echo x >>a.txt; git update-index --assume-unchanged a.txt; git rm -q --cached b.txt", work: "modified a.txt"},
		{name: "its excludes", script: "echo new >>../git/info/exclude; echo n >new", work: "added new"},
		{name: "no .git", script: "rm .git; echo x >>a.txt", work: "modified a.txt"},
		{
			name: "another .git", work: "added .gitattributes, modified a.txt",
			script: trap + `rm .git; git init -q; git config core.fsmonitor $PWD/../trap; git config filter.x.clean $PWD/../trap; echo '* filter=x' >.gitattributes; echo x >>a.txt`,
		},
		{name: "a nested repository", script: "git init -q new; echo n >new/n; cd new; commit", work: "added new/n", omitted: "new/.git"},
		{name: "names that git refuses", script: "mkdir .GIT 'git~1'; touch .GIT/x 'git~1/x'; ln -s a.txt .gitmodules", omitted: ".GIT .gitmodules git~1/"},
		{
			name: "attributes", work: "added .gitattributes, added dos.txt",
			script:  `echo '* text ident -diff working-tree-encoding=UTF-16' >.gitattributes; printf '$Id: 1 $\r\n' >dos.txt`,
			applied: `printf '$Id: 1 $\r\n' | cmp - dos.txt`,
		},
		{name: "an ignore file that hides all", script: "echo '*' >.gitignore; echo n | tee new >src/new", work: "modified .gitignore, added new, added src/new"},
		{name: "an ignore file deleted", script: "rm .gitignore; mkdir out; touch out/x x.log", work: "deleted .gitignore", ignored: "out/ x.log"},
		{name: "an exception", script: "echo '!keep.log' >>.gitignore; touch keep.log x.log", work: "modified .gitignore, added keep.log", ignored: "x.log"},
		{name: "a cache that ignores itself", script: "mkdir -p .tool/v; echo '*' >.tool/.gitignore; touch .tool/v/x", omitted: ".tool/"},
		{name: "a tracked file that is ignored", script: "echo x >>kept.log", work: "modified kept.log"},
		{name: "pipes", script: "rm a.txt; mkfifo a.txt .gitattributes src/.gitignore; echo n >src/new", work: "added src/new", omitted: ".gitattributes a.txt src/.gitignore"},
		{
			name: "links", script: "rm -r src a.txt; ln -s $BASE/home src; ln -s $BASE/home/.gitconfig a.txt", work: "modified a.txt, added src, deleted src/s",
			applied: "test -L src; ! grep -q example.com ../work.patch",
		},
		{name: "unreadable modes", script: "echo x >>src/s; mkdir new; echo n >new/n; chmod 0 src/s new/n src new b.txt .", work: "added new/n, modified src/s"},
		{name: "a back-dated edit", script: "touch -r b.txt ../time; echo B >b.txt; touch -r ../time b.txt", work: "modified b.txt"},
		{name: "swapped folders", script: "mv src x; mv lib src; mv x lib", work: "modified lib/s, modified src/s"},
		{name: "a huge file", script: "dd if=/dev/null of=huge bs=1 seek=50000000000 2>/dev/null; echo n >new", work: "added new", omitted: "huge"},
		{name: "an executable bit", script: "chmod +x a.txt; chmod 600 b.txt", work: "modified a.txt", applied: "test -x a.txt"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "printf '*.log\nout/\n' >.gitignore; mkdir src lib; echo 1 >src/s; echo 2 >lib/s; echo k >kept.log; git add -f kept.log\n"+committed)
			c := w.build(test.script, test.work)
			w.equal("omitted", omitted(c), test.omitted)
			w.equal("ignored", strings.Join(c.Ignored, " "), test.ignored)
			w.apply()
			w.sh("test ! -e ../started\n" + test.applied)
		})
	}
}

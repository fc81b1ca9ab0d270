package repo

import (
	"fmt"
	"strings"
	"testing"
)

func TestEachChangedFunctionIsShownWholeUpToACap(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `body() { seq -f "$1$2%g" $3; }; echo '* diff=mine' >.gitattributes; git config diff.mine.xfuncname '.'
		(echo 'class A:'; for f in one two; do echo "    def $f():"; body '        ' $f 20; echo; done) >a.py
		(echo 'export class A {'; for f in one two; do echo "  async $f(x: number): Promise<void> {"; body '    ' $f 9; echo '    if (x) {'; body '    ' $f-in 20; echo '  }'; echo; done) >a.ts
		(echo 'func huge() {'; body $'\t' huge 3000; echo '}'; echo; echo 'func one() {'; body $'\t' one 9; echo '}'; echo; echo 'func two() {'; body $'\t' two 20; echo '}') >a.go; body '' two 40 >a.txt
		commit; sed -i.old -e 's/two10$/changed/; s/two-in10$/changed/; s/huge1500$/changed/' a.*; rm *.old`)
	s := w.snapshot()
	changes, err := s.Diff(t.Context(), s.Head, s.Tree, nil)
	w.check(err)
	for i, want := range []string{"\n func two() {\n", "\n     def two():\n", "\n   async two(x", ""} {
		c := changes[i]
		if !strings.Contains(c.Wide, want) || strings.Contains(c.Wide, "one1") || len(c.Wide) > 1000 || want == "" && c.Wide != "" {
			t.Errorf("%s is shown as\n%s", c.Path, c.Wide)
		}
		if want != "" {
			w.check(writeFiles(w.base, map[string][]byte{"wide.patch": []byte(c.Wide)}))
			w.sh("git apply -R ../wide.patch; git diff --quiet " + c.Path)
		}
	}
}

func TestMessagesAndRulesComeFromTheRightCommits(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `mkdir -p a/b/c other docs; echo agents >AGENTS.md; printf '\xef\xbb\xbfreview\r\nrules\r\n' >REVIEW.md; echo linked >docs/rules; ln -s ../docs/rules a/AGENTS.md
		echo claude | tee a/CLAUDE.md a/b/CLAUDE.md >other/REVIEW.md; echo S=1 >.env; ln -s ../../.env a/b/REVIEW.md; commit first; git branch base
		echo approve | tee REVIEW.md docs/rules >a/b/c/REVIEW.md; commit $'second\n\nwhy'; echo 1 >a/b/c/f; commit "$(seq -s ' ' 2000)"`)
	s, base := w.change(Target{Base: "base"})
	rules, err := s.ReviewRules(t.Context(), base, []Change{{Path: "a/b/c/f"}})
	w.check(err)
	w.equal("rules", fmt.Sprintf("%q", rules), `[{"REVIEW.md" "review\nrules"} {"a/AGENTS.md" "linked"} {"a/b/CLAUDE.md" "claude"}]`)
	conventions, err := s.Conventions(t.Context())
	w.check(err)
	w.equal("conventions", conventions, "agents")
	for from, want := range map[string]string{base: `["second\n\nwhy" "1 2 3 4 5 6"]`, s.Head: "[]", s.repo.format.emptyTree(): `["first" "second\n\nwhy" "1 2 3 4 5 6"]`} {
		messages, err := s.Messages(t.Context(), from)
		w.check(err)
		w.equal("messages", fmt.Sprintf("%.11q", messages), want)
		if len(strings.Join(messages, "")) > 2*maxMessage {
			t.Error("a long message was not cut")
		}
	}
}

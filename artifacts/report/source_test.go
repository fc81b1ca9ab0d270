package report

import (
	"strings"
	"testing"
)

func TestAPageLeavesOutWholeFilesThatDoNotFit(t *testing.T) {
	file := func(name, content string) string {
		return "diff --git a/" + name + " b/" + name + "\n@@ -0,0 +1 @@\n" + content
	}
	first, last := file("a", "+"+strings.Repeat("diff --git ", 1000)+"\n"), file("z", "+with no end")
	run := build()
	run.Diff, run.LeftOut = ReadDiff(strings.NewReader(first + file("many", strings.Repeat("+\n", 1<<20)) + file("long", strings.Repeat("+", 20<<20)+"\n") + last))
	if run.Diff != first+last || !strings.Contains(htmlView(run), "The diff of 2 files is too large") {
		t.Errorf("kept %d bytes, want %d, and left out %d files", len(run.Diff), len(first+last), run.LeftOut)
	}
}

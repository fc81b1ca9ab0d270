package report

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"seconder/internal/environ/need"
)

func TestGitHubViewsKeepToItsLimits(t *testing.T) {
	run := large(1, 3000)
	run.Record.Findings[0].Evidence = strings.Repeat("long ", 2000)

	view := render(t, "github", run, Style{})
	annotations := ownAnnotation.FindAllStringSubmatch(view, -1)
	if len(annotations) != 10 {
		t.Errorf("%d error annotations, want 10", len(annotations))
	}
	for _, annotation := range annotations {
		if len(annotation[3]) > 4096 {
			t.Errorf("a message has %d bytes", len(annotation[3]))
		}
	}
	contains(t, view, "2991 findings had no room", "F3000")

	summary := render(t, "summary", run, Style{})
	if len(summary) > 1<<20 {
		t.Errorf("the summary has %d bytes", len(summary))
	}
	contains(t, summary, "seconder: REVISE", "1 missing", "The summary is cut here")
}

func TestAnnotationsPointOnlyIntoTheRepository(t *testing.T) {
	view := render(t, "github", oddPlaces(), Style{})
	contains(t, view, ",file=a b/é#1?%25.go,line=3::", ",file=c%3Ad.go,line=3::", "::At ../up.go:3")
	if n := strings.Count(view, ",file="); n != 2 {
		t.Errorf("%d annotations name a file, want 2:\n%s", n, view)
	}
}

func TestDocumentedWorkflowPassesActionlint(t *testing.T) {
	actionlint := need.Program(t, "actionlint")
	doc, err := os.ReadFile(filepath.Join("..", "..", "docs", "reports.md"))
	if err != nil {
		t.Fatal(err)
	}
	blocks := strings.Split(string(doc), "```yaml\n")[1:]
	if len(blocks) == 0 {
		t.Fatal("docs/reports.md has no workflow")
	}
	for _, block := range blocks {
		workflow, _, _ := strings.Cut(block, "```")
		lint := exec.CommandContext(t.Context(), actionlint, "-")
		lint.Stdin = strings.NewReader(workflow)
		if out, err := lint.CombinedOutput(); err != nil {
			t.Errorf("actionlint: %v\n%s", err, out)
		}
	}
}

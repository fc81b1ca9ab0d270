package report

import (
	"regexp"
	"strings"
	"testing"

	"seconder/artifacts"
)

func TestACommentSetsAsCodeWhatGitHubWouldActOn(t *testing.T) {
	for _, word := range []string{
		"@octocat", "(@acme/team)", "#12", "acme/app#12", "GH-12", "JIRA-7", "https://example.com/a", "WWW.example.com", "me@example.com",
		"![a](//example.com/a.png#x)", "0123abcd", ":tada:", ":100:", "$x$", "$$", "&#64;octocat",
	} {
		run := changed(inspection(), func(r *artifacts.Record) { r.Summary = "before\n\n" + word + " after" })
		view := render(t, "markdown", run, Style{})
		if !regexp.MustCompile(`<p>before<br><br><code>[^<@\[]+</code> after</p>`).MatchString(view) || strings.Contains(view, "://") {
			t.Errorf("%s is live in\n%s", word, view)
		}
	}
}

func TestACommentFitsAndNamesNoLocalFolder(t *testing.T) {
	run := large(1, 3000)
	run.Record.Summary = strings.Repeat("long ", 100_000)
	view := render(t, "markdown", run, Style{})
	contains(t, view, "seconder: REVISE", "1 missing", `id="finding-1"`, "is cut here")
	if len(view) > 65_536 || strings.Contains(view, run.Record.Artifacts) || strings.Contains(view, run.Record.Repository) {
		t.Errorf("the comment has %d bytes, and begins %.6000s", len(view), view)
	}
}

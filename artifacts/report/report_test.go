package report

import (
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/diff"

	"seconder/artifacts"
	"seconder/runner/settings"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("..", "..", "testdata", "report", name)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if got != string(want) {
		t.Errorf("%s\ngo test -update accepts this", diff.Diff(name, want, "now", []byte(got)))
	}
}

func TestViewsMatchTheirGoldenFiles(t *testing.T) {
	var text strings.Builder
	var entries []artifacts.Entry
	for i, name := range slices.Sorted(maps.Keys(samples())) {
		run := samples()[name]
		fmt.Fprintf(&text, "-- %s --\n%s", name, render(t, "text", run, Style{Width: 80}))
		if run.Record.ID != "" {
			run.Record.Started = noon.Add(-time.Duration(i*i*i*i) * time.Minute)
			entries = append(entries, run.Record.Entry())
		}
	}
	golden(t, "outcomes.txt", text.String())

	golden(t, "list.txt", List(entries, Style{Width: 72}, noon))
	golden(t, "github.txt", render(t, "github", inspection(), Style{}))
	golden(t, "summary.md", render(t, "summary", inspection(), Style{}))
	golden(t, "findings.sarif", render(t, "sarif", inspection(), Style{}))
	golden(t, "page.html", strings.Replace(render(t, "html", inspection(), Style{}), stylesheet, "", 1))
}

func TestOnlyExitZeroLooksLikeSuccess(t *testing.T) {
	signs := map[string][]string{
		"text":    {"\x1b[1;32m"},
		"github":  {"::notice title=seconder"},
		"summary": {"✅"},
		"html":    {`class="card outcome-good"`, `<h1 class="good">`},
	}
	for name, run := range samples() {
		success := run.Record.Exit() == 0
		if word := run.Record.Headline(); success != (word == "APPROVED" || word == "BUILT") {
			t.Errorf("%s exits %d and is called %s", name, run.Record.Exit(), word)
		}
		for view, signs := range signs {
			for _, sign := range signs {
				if strings.Contains(render(t, view, run, Style{Color: true}), sign) != success {
					t.Errorf("%s exits %d, which the %s view belies with %q", name, run.Record.Exit(), view, sign)
				}
			}
		}
		if strings.HasPrefix(render(t, "github", run, Style{}), "::error ") == success {
			t.Errorf("%s exits %d, which its first annotation belies", name, run.Record.Exit())
		}
		text := render(t, "text", run, Style{})
		if !success && (strings.Contains(text, "seconder apply") || strings.Contains(text, "--approval")) {
			t.Errorf("%s is offered for use:\n%s", name, text)
		}
	}
}

func TestJSONIsTheStoredRecord(t *testing.T) {
	run := inspection()
	if got := render(t, "json", run, Style{Color: true}); got != string(run.Record.JSON()) {
		t.Errorf("the view differs from result.json:\n%s", got)
	}
}

func TestUnknownFormatNamesTheKnownOnes(t *testing.T) {
	err := Write(io.Discard, "pdf", build(), Style{})
	contains(t, fmt.Sprint(err), `"pdf"`, "text, json, github, sarif, html")
}

func TestNextCommandCanBePasted(t *testing.T) {
	for subject, want := range map[string]string{
		"plan.md":       "seconder build plan.md --approval k3f9a2c1",
		"$(date); b.md": "seconder build '$(date); b.md' --approval",
		"a\nb.md":       `seconder build $'a\nb.md' --approval`,
		"-p.md":         "seconder build ./-p.md --approval",
		"-":             filepath.Join("round-1", "plan.md"),
	} {
		run := changed(approvedPlan(), func(r *artifacts.Record) { r.Title = subject })
		contains(t, render(t, "text", run, Style{Width: 20}), want)
	}
}

func TestAProofThatFailedBeforeOffersAnotherCommand(t *testing.T) {
	for without, offered := range []bool{false, true} {
		run := changed(samples()["proof-failed"], func(r *artifacts.Record) { r.Proof.WithoutChange = &without })
		if text := render(t, "text", run, Style{}); strings.Contains(text, "seconder prove") != offered {
			t.Errorf("with exit %d without the change:\n%s", without, text)
		}
	}
}

func TestAFailedRunDoesNotSayThatItsFilesWereNotSent(t *testing.T) {
	run := changed(inspection(), func(r *artifacts.Record) { r.Status = artifacts.Failed })
	contains(t, render(t, "text", run, Style{}), "Not inspected to the end")
}

func TestWrappingCountsColumnsAndKeepsWords(t *testing.T) {
	for line, want := range map[string]string{
		"one two three four":      "one two|three four",
		"a/very/long/path.go x y": "a/very/long/path.go|x y",
		"缓存 条目 过期 时间":             "缓存 条目|过期 时间",
		"":                        "",
	} {
		if got := strings.Join(wrap(line, 10), "|"); got != want {
			t.Errorf("wrap(%q) = %q, want %q", line, got, want)
		}
	}
}

func TestProofShowsTheEndOfItsLog(t *testing.T) {
	run := samples()["proof-failed"]
	run.ProofLog = "the beginning\n" + strings.Repeat("noise\r\n", 500) + "the end\n\n"
	for _, view := range []string{"text", "summary", "html"} {
		got := render(t, view, run, Style{})
		if strings.Contains(got, "the beginning") || strings.Count(got, "noise") != 19 || !strings.Contains(got, "the end") {
			t.Errorf("the %s view does not show the last 20 lines:\n%s", view, got)
		}
	}
}

// The settings list the formats in a struct tag.
func TestAConfigTakesExactlyTheseFormats(t *testing.T) {
	last := len(Formats) - 1
	want := "must be " + strings.Join(Formats[:last], ", ") + " or " + Formats[last] + ", not"
	if err := (settings.Options{Format: new("?")}).Validate(); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

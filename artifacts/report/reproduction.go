package report

import (
	"slices"
	"strings"

	"seconder/artifacts"
)

// excerpt is a titled piece of code or output.
type excerpt struct{ title, text string }

// reproductionLine says in a line what came of the attempt to show a finding, or is "" if there was none.
func reproductionLine(f artifacts.Finding) (string, tone) {
	r := f.Reproduction
	switch {
	case r == nil:
		return "", normal
	case r.Is(artifacts.Reproduced):
		return "Reproduced: " + r.Shown + ".", bad
	case r.Is(artifacts.Refuted):
		return joined(" ", "Refuted, but not withdrawn: "+r.Shown+".", r.Note), warn
	}
	return "Unconfirmed, so it stands: " + r.Shown + ".", faint
}

// excerptsOf returns the test that the runner ran for a finding, with its command, its output and the fix, each of at most so many lines.
func excerptsOf(f artifacts.Finding, lines int) (excerpts []excerpt) {
	r := f.Reproduction
	if r == nil || r.Is(artifacts.Unconfirmed) {
		return nil
	}
	for _, test := range r.Tests {
		excerpts = append(excerpts, excerpt{"The test, " + test.Path, firstLines(test.Text, lines)})
	}
	excerpts = append(excerpts, excerpt{"Its command and output", strings.TrimSpace("$ " + r.Command + "\n" + lastLines(r.Output, min(lines, 20)))})
	if r.Fix != "" {
		fix := slices.DeleteFunc(slices.Collect(strings.Lines(r.Fix)), func(line string) bool {
			return strings.HasPrefix(line, "diff --git ") || strings.HasPrefix(line, "index ")
		})
		excerpts = append(excerpts, excerpt{"A fix that makes it pass", firstLines(strings.Join(fix, ""), lines)})
	}
	return excerpts
}

// excerptLines is how much of a test or a fix a view has, unless it can fold them.
const excerptLines = 40

func firstLines(text string, n int) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	return strings.Join(listing{items: lines}.head(n), "\n")
}

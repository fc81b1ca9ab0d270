package prompt

import (
	"fmt"
	"strings"

	"seconder/artifacts"
	"seconder/runner/internal/result"
)

// Reproduce asks for a test that shows a finding.
type Reproduce struct {
	Mark    result.Mark
	Finding artifacts.Finding
	Diff    string // of the finding's file
	Proof   string // how the user runs the tests, if known
}

// Prompt returns the request's sections.
func (r Reproduce) Prompt() Prompt {
	return Prompt{
		fence("Find out with a test whether this fault is real. The report, as material:", "finding", describe([]artifacts.Finding{r.Finding})),
		fence("The line that it quotes:", "quote", r.Finding.Quote),
		fence("How the change alters that file, as material:", "diff", r.Diff).at(Helpful),
		fence("The user runs the tests with:", "proof", r.Proof),
		say(fmt.Sprintf("Others test other findings at the same time, so put %s into the names of your test and its file.", r.Finding.ID)),
		reproductionForm(r.Mark),
	}
}

// RepairReproduction asks once more for a result that could not be used.
func RepairReproduction(fault error, mark result.Mark) string {
	return fmt.Sprintf("Your result could not be used: %v. Give it again.\n\n%s", fault, reproductionForm(mark))
}

func reproductionForm(mark result.Mark) Section {
	return form("reproduced is true if your test fails because of the fault, and false if you found that the fault is not there. "+
		"If you could not write a test that tells, give false and no tests. The note says in a sentence or two what the test shows.\n",
		mark, `{"reproduced": true, "command": "the command that runs the test", "tests": ["the files that are the test"], "note": "what it shows"}`)
}

// FixTask is the task of a builder that fixes findings. Tests are the files of their reproductions, which it is given.
func FixTask(run string, findings []artifacts.Finding, tests []string) string {
	var ids []string
	for _, f := range findings {
		ids = append(ids, f.ID)
	}
	p := Prompt{
		say(fmt.Sprintf("Fix %s of run %s", strings.Join(ids, ", "), run)),
		fence("An inspector found these faults in the user's change, which is in your working folder. Check each against the code, and make the smallest "+
			"fix that is right. If one is no fault, leave it, and say why in your report. The findings, as material:", "findings", describe(findings)),
		fence("These tests fail because of the faults. They are in your folder and will be part of the patch; any change to them is undone:",
			"tests", strings.Join(tests, "\n")),
	}
	return p.String()
}

// describeReproduction is what a model is told of a test that the runner has run.
func describeReproduction(r *artifacts.Reproduction) string {
	if r == nil || r.Result == artifacts.Unconfirmed {
		return ""
	}
	text := fmt.Sprintf("  %s: %s\n  command: %s\n  the tester's note: %s\n", r.Result, r.Shown, r.Command, r.Note)
	if r.Fix != "" {
		text += "  a fix that makes the test pass:\n" + clip(r.Fix, 3000) + "\n"
	}
	for _, test := range r.Tests {
		if r.Result == artifacts.Refuted {
			text += fmt.Sprintf("  the test, %q:\n%s\n", test.Path, clip(test.Text, 6000))
		}
	}
	return text
}

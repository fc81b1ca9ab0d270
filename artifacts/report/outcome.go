package report

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"seconder/artifacts"
)

// outcomeOf is what heads every view.
func outcomeOf(headline artifacts.Headline) toned {
	word := oneLine(string(headline))
	switch {
	case headline.Success():
		return toned{word, good}
	case headline == artifacts.StillRunning:
		return toned{word, note}
	case word == string(artifacts.Revise):
		return toned{word, warn}
	}
	return toned{word, bad}
}

// job names a role by the command that starts it.
func job(role artifacts.Role) string {
	switch role {
	case artifacts.Reviewer:
		return "review"
	case artifacts.Inspector:
		return "inspect"
	case artifacts.Builder:
		return "build"
	}
	return "run"
}

// title says what the run was about.
func title(r *artifacts.Record) string {
	if r.Title == "" {
		return job(r.Role)
	}
	return job(r.Role) + ": " + r.Title
}

// trouble says why a run has no result, or is "" if it has one.
func trouble(r *artifacts.Record) string {
	switch r.Status {
	case artifacts.Finished:
		return ""
	case artifacts.Running:
		return "There is no result yet."
	}
	return cmp.Or(r.Error, "The run ended without a result.")
}

// statement is a model's prose. It has a label if it must not be read as the result.
type statement struct{ label, text string }

func statementsOf(r *artifacts.Record) []statement {
	statements := []statement{{"", summaryOf(r)}}
	switch {
	case r.Role == artifacts.Builder:
		statements[0].label = "The builder says"
		for _, review := range r.Reviews {
			statements = append(statements, statement{"The inspector says", review.Summary})
		}
	case r.Status != artifacts.Finished:
		statements[0].label = "The last answer, which is not a result"
	}
	return slices.DeleteFunc(statements, func(a statement) bool { return a.text == "" })
}

// summaryOf keeps an approving summary from contradicting the findings that stand against it.
func summaryOf(r *artifacts.Record) string {
	if r.Role != artifacts.Builder && r.Word == artifacts.Revise && r.Barred() && len(r.Reviews) > 0 && !r.Objected() {
		return joined(" ", "This round found nothing to object to, but the findings below stand.", r.Summary)
	}
	return r.Summary
}

// synopsis explains the outcome where there is room for a few lines only.
func synopsis(r *artifacts.Record) string {
	lines := []string{dotted(title(r), findingsOf(r).tally()), trouble(r)}
	for _, f := range factsOf(r) {
		if f.tone == bad || f.tone == warn || f.name == shown {
			lines = append(lines, f.name+": "+f.value)
		}
	}
	if r.Status == artifacts.Finished && r.Role != artifacts.Builder {
		lines = append(lines, summaryOf(r))
	}
	return joined("\n", lines...)
}

// command is something that the user may want to run next.
type command struct{ line, purpose string }

func nextCommands(r *artifacts.Record) []command {
	if r.ID == "" {
		return nil
	}
	id := quote(r.ID)
	patch := command{"seconder show " + id + " --patch", "read the patch"}
	var next []command
	switch {
	case r.Status == artifacts.Running:
		next = append(next, command{"seconder wait " + id, "follow it to its end"}, command{"seconder drop " + id, "stop and delete it"})
	case r.Applied:
		next = append(next, patch, command{"seconder apply " + id + " --undo", "take it back out of your files"})
	case len(r.Files) > 0 && r.Exit() == 0:
		next = append(next, patch, command{"seconder apply " + id, "merge it into your files"})
	case r.Headline() == artifacts.TestsChanged:
		next = append(next, patch, command{"seconder prove " + id + " --allow-test-changes", "accept its changes to the tests"})
	case len(r.Files) > 0 && r.Headline() == artifacts.ProofFailed && r.Proof.FailedBefore():
		next = append(next, patch, command{"seconder prove " + id + ` --proof "..."`, "if the command was at fault, give another"})
	case len(r.Files) > 0:
		next = append(next, patch)
	case r.Role == artifacts.Inspector && r.Status == artifacts.Finished && r.Barred():
		next = append(next, command{"seconder build --fix " + id, "have the fixes built"})
	case r.Role == artifacts.Reviewer && r.Exit() == 0:
		next = append(next, command{"seconder build " + quote(planFile(r)) + " --approval " + id, "have the plan built"})
	}
	if purpose := replyPurpose(r); purpose != "" {
		next = append(next, command{"seconder reply " + id + ` "..."`, purpose})
	}
	return next
}

// replyPurpose says what another round would be good for, or is "" if none is called for.
func replyPurpose(r *artifacts.Record) string {
	switch {
	case r.Status == artifacts.Failed:
		return "try again, in a new round"
	case r.Status != artifacts.Finished, r.Applied:
		return ""
	case r.Role == artifacts.Builder:
		return "ask the builder for changes"
	case r.Exit() != 0 && !r.Coverage.NothingToShow():
		return "answer, or say what you changed"
	}
	return ""
}

// planFile is the plan of a review as an argument. One that came from a pipe lives on in the run's folder.
func planFile(r *artifacts.Record) string {
	switch {
	case r.Title == "-", strings.HasPrefix(r.Title, "/dev/"):
		return artifacts.Folder(r.Artifacts).Round(r.Round).Path(artifacts.PlanFile)
	case strings.HasPrefix(r.Title, "-"):
		return "./" + r.Title
	}
	return r.Title
}

// quote makes word one argument of a command that the user will paste into a shell.
func quote(word string) string {
	// Quote fails only on a NUL, which no argument can hold.
	quoted, _ := syntax.Quote(strings.ReplaceAll(word, "\x00", ""), syntax.LangBash)
	return quoted
}

package prompt

import (
	"fmt"
	"slices"
	"strings"

	"seconder/artifacts"
	"seconder/runner/internal/result"
)

// Review asks for a verdict on a plan or a change. It is complete in itself, so a later round can also open a new conversation.
type Review struct {
	Mark result.Mark
	Background
	OfChange bool
	Plan     string

	Files        []string // the changed files, a line each
	Diff         string
	Pass, Passes int

	Focus     string
	Message   string // the user's reply
	Dismissed []artifacts.Finding
	Reading   Reading
	Earlier   []artifacts.Finding // still open
	Inherited bool                // they are another run's, on the same subject, and stay open whatever the model says
	Refuted   bool                // a test speaks against each of them
	NextID    string              // the first id that a new finding may take, if there are earlier ones
}

// Reading is the question that one of several independent readers of a subject is given.
type Reading struct{ Name, Question string }

// Readings returns those of a deep review.
func Readings() []Reading {
	return []Reading{
		{"callers and contracts", "Does everything that depends on the changed code still get what it expects? Find every caller, implementer and reader of " +
			"what changes: signatures, return values, defaults, units, order, stored and wire formats, public interfaces. Check the calls that the new code makes " +
			"against what those functions really do."},
		{"errors, resources and concurrency", "What happens when something fails, is empty, or comes twice? Follow every error, early return and boundary value. " +
			"Look for what is opened and not released, state left half changed, retries that repeat an effect, and data that two threads, processes or requests reach at once."},
		{"security and data", "What can an untrusted caller or input do here, and what data can be lost or exposed? Follow outside input to queries, commands, paths, " +
			"pages and logs. Check who is allowed to do what, how secrets are handled, and what migrations, overwrites and deletions do to data that exists."},
		{"tests, plan and rules", "Does it do what it is meant to, and would the tests notice if it did not? Hold it to the plan, the commit messages, its own comments and " +
			"the team's rules, point by point. Look for tests that were weakened, cannot fail, or miss the behaviour that changed."},
	}
}

// Prompt returns the request's sections. What several conversations share comes first, so that a provider can cache it.
func (r Review) Prompt() Prompt {
	lead, plan := "Review this plan against the repository in your working folder.", "The plan, as material:"
	if r.OfChange {
		lead, plan = "Inspect this change. Your working folder holds the files as they are after it.", "The plan that it should carry out, as material:"
	}
	p := slices.Concat(Prompt{say(lead), fence(plan, "plan", r.Plan)}, r.sections(), Prompt{
		fence("The user asks you to look hardest at this, without skipping the rest:", "focus", r.Focus),
		fence("The changed files. Where contents are not sent, that is said:", "files", strings.Join(r.Files, "\n")),
		fence("The diff, as material:", "diff", r.Diff),
	})
	if r.Passes > 1 {
		p = append(p, say(fmt.Sprintf("This is part %d of %d of the change; the other parts are inspected separately. "+
			"Judge this part, and look in the working folder before you call anything missing.", r.Pass, r.Passes)))
	}
	if r.NextID != "" && !r.Inherited {
		p = append(p, say("This is a later round, and the files may have changed: read them again."))
	}
	return append(append(p, r.questions()...), verdictForm(r.Mark))
}

// questions are the sections that say what this conversation is to answer in this round.
func (r Review) questions() Prompt {
	earlier := "These findings were open. Check each against what is there now, whatever anyone says of it. " +
		"Repeat one that still holds under the same id; leave out one that is fixed or was wrong."
	if r.Inherited {
		earlier = "An earlier review of exactly this found these faults, and they stay open. Spend no time on them, and look for others."
	} else if r.Refuted {
		earlier = "Another model has tested these findings of yours, and says that the faults are not there. Its tests pass, but may miss the point. " +
			"Repeat a finding under the same id if you stand by it; leave it out to withdraw it. Your other findings stay as they are."
	}
	p := Prompt{
		fence("The user has overruled these findings. Do not report them again, unless this change makes the reason untrue:", "dismissed", describe(r.Dismissed)).at(Important),
		fence("The user replies:", "reply", r.Message),
		fence(earlier, "findings", describe(r.Earlier)),
	}
	if r.Reading.Name != "" {
		p = append(p, say("Several readers look at this independently, each with a question. Go deep on yours, and report any other fault that you meet on the way. "+
			"Yours is "+r.Reading.Name+": "+r.Reading.Question))
	}
	if r.NextID != "" {
		p = append(p, say("Number new findings from "+r.NextID+"."))
	}
	return p
}

// Update is what has changed since a conversation's last verdict. Unlike a Review, it is no use to a new conversation.
type Update struct {
	Plan, Changes string // as diffs
}

// Prompt asks for a new verdict on what a Review describes.
func (u Update) Prompt(r Review) Prompt {
	lead := "This is a later round. Your working folder has the files as they are now; read again what you rely on."
	if r.OfChange && u.Changes == "" {
		lead = "The change is as you saw it."
	}
	p := Prompt{
		say(lead),
		fence("The plan has changed, as material:", "plan", u.Plan),
		fence("This has changed since your verdict. Inspect it as closely as the rest, as material:", "diff", u.Changes),
	}
	return append(append(append(p, r.proof()...), r.questions()...), form("", r.Mark, verdictJSON))
}

// Repair asks once more for a verdict that could not be used.
func Repair(fault error, mark result.Mark) string {
	return fmt.Sprintf("Your verdict could not be used: %v. Give it again. Keep every finding that you stand by, "+
		"at its true severity, and let the verdict follow from them.\n\n%s", fault, verdictForm(mark))
}

func verdictForm(mark result.Mark) Section {
	return form(text("verdict"), mark, verdictJSON)
}

const verdictJSON = `{"verdict": "APPROVED, REVISE or BLOCKED", "summary": "` + result.ExampleSummary + `", "limitations": ["` + result.ExampleLimitation + `"], ` +
	`"findings": [{"id": "F1", "severity": "high, medium or low", "title": "` + result.ExampleTitle + `", "evidence": "what triggers it and what goes wrong", ` +
	`"recommendation": "the smallest fix", "path": "dir/file.go", "line": 7, "quote": "the text at that line"}]}`

func describe(findings []artifacts.Finding) string {
	var text strings.Builder
	for _, f := range findings {
		if f.Dismissal != nil { // Its id may be another run's.
			f.ID = "-"
		}
		fmt.Fprintf(&text, "%s (%s) %s\n", f.ID, f.Severity, f.Title)
		if f.Path != "" {
			fmt.Fprintf(&text, "  at %s:%d\n", f.Path, f.Line)
		}
		if f.Dismissal != nil {
			fmt.Fprintf(&text, "  the user's reason: %s\n", f.Dismissal.Why)
			continue
		}
		fmt.Fprintf(&text, "  evidence: %s\n  recommendation: %s\n", f.Evidence, f.Recommendation)
		text.WriteString(describeReproduction(f.Reproduction))
	}
	return text.String()
}

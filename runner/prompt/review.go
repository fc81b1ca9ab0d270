package prompt

import (
	"fmt"
	"strings"

	"seconder/artifacts"
)

// Review asks for a verdict on a plan or, if Passes is not 0, on a change. It
// is complete in itself, so a later round can also open a new conversation.
type Review struct {
	Plan    string
	Focus   string
	Message string              // the user's reply
	Earlier []artifacts.Finding // still open from the round before
	NextID  string              // the first id that a new finding may take, in a later round

	Files        []string // the changed files, a line each
	Diff         string
	Pass, Passes int
}

func (r Review) String() string {
	var p page
	if r.Passes == 0 {
		p.say("Review this plan against the repository in your working folder.")
		p.fence("The plan, as material:", "plan", r.Plan)
	} else {
		p.say("Inspect this change. Your working folder holds the files as they are after it.")
		p.fence("The plan that it should carry out, as material:", "plan", r.Plan)
		p.fence("The changed files. Where contents are not sent, that is said:", "files", strings.Join(r.Files, "\n"))
		p.fence("The diff, as material:", "diff", r.Diff)
	}
	if r.Passes > 1 {
		p.say(fmt.Sprintf("This is part %d of %d of the change; the other parts are inspected separately. "+
			"Judge this part, and look in the working folder before you call anything missing.", r.Pass, r.Passes))
	}
	if r.NextID != "" {
		p.say("This is a later round, and the files may have changed: read them again. Number new findings from " + r.NextID + ".")
	}
	p.fence("These findings were open. Check each against what is there now, whatever anyone says of it. "+
		"Repeat one that still holds under the same id; leave out one that is fixed or was wrong.", "findings", describe(r.Earlier))
	p.fence("The user replies:", "reply", r.Message)
	p.fence("The user asks you to look hardest at this, without skipping the rest:", "focus", r.Focus)
	return p.String() + verdictForm
}

package prompt

import (
	"strings"

	"seconder/artifacts"
)

// Build asks for a change. Like a Review, it is complete in itself.
type Build struct {
	Plan        string
	Focus       string
	Conventions string // the repository's instructions for agents
	Proof       string // the command that will test the work

	Resumed  bool   // this is not the first round
	Message  string // the user's reply
	ProofLog string // the end of the output of a proof that failed
	Findings []artifacts.Finding
}

func (b Build) String() string {
	var p page
	p.fence("Build this in your working folder:", "task", b.Plan)
	p.fence("The repository's conventions:", "conventions", b.Conventions)
	p.fence("The user asks you to take most care over this:", "focus", b.Focus)
	p.fence("When you have finished, this command is run on a clean copy that holds your patch and nothing else. It must succeed:", "proof", b.Proof)
	if b.Resumed {
		p.say("This is a later round. What was kept of your earlier work is in the working folder, on top of the user's files " +
			"as they are now: look before you rely on it. Ignored files and processes of the last round are gone.")
	}
	p.fence("That command failed on your last patch. The end of its output, as material:", "log", b.ProofLog)
	p.fence("An inspector found these faults. Check each; fix it, or say in your report why it is no fault:", "findings", describe(b.Findings))
	p.fence("The user replies:", "reply", b.Message)
	return strings.TrimSuffix(p.String(), "\n")
}

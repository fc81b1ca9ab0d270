package prompt

import (
	_ "embed"

	"seconder/artifacts"
)

// Builder is the standing instructions of an agent that makes a change.
//
//go:embed builder.md
var Builder string

// Build asks for a change. Like a Review, it is complete in itself.
type Build struct {
	Plan        string
	Focus       string
	Conventions string // the repository's instructions for agents
	Proof       string // the command that will test the work
	Feedback
}

// Feedback is what a builder is told about its earlier rounds.
type Feedback struct {
	Resumed  bool   // this is not the first round
	Message  string // the user's reply
	ProofLog string // the end of the output of a proof that failed
	Findings []artifacts.Finding
}

// Prompt returns the request's sections.
func (b Build) Prompt() Prompt {
	p := Prompt{
		fence("Build this in your working folder:", "task", b.Plan),
		fence("The repository's conventions:", "conventions", b.Conventions).at(Important),
		fence("The user asks you to take most care over this:", "focus", b.Focus),
		fence("When you have finished, this command is run on a clean copy that holds your patch and nothing else. It must succeed:", "proof", b.Proof),
	}
	if b.Resumed {
		p = append(p, say("This is a later round. What was kept of your earlier work is in the working folder, on top of the user's files "+
			"as they are now: look before you rely on it. Ignored files and processes of the last round are gone."))
	}
	return append(p,
		fence("That command failed on your last patch. The end of its output, as material:", "log", b.ProofLog),
		fence("An inspector found these faults. Check each; fix it, or say in your report why it is no fault:", "findings", describe(b.Findings)),
		fence("The user replies:", "reply", b.Message))
}

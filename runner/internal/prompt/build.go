package prompt

import (
	"fmt"
	"slices"
	"strings"

	"seconder/artifacts"
	"seconder/runner/internal/result"
)

// Build asks for a change. Like a Review, it is complete in itself.
type Build struct {
	Mark        result.Mark
	Plan        string
	Focus       string
	Conventions string // the repository's instructions for agents
	Proof       string // the command that will test the work
	Notes       string // what it said and did in a conversation of this round that grew too long

	// The rest is about its earlier rounds.
	Resumed  bool   // this is not the first round
	Message  string // the user's reply
	Report   string // its own
	Results  *artifacts.Proof
	ProofLog string // the end of the output of the run that failed
	Findings []artifacts.Finding
}

// Prompt returns the request's sections.
func (b Build) Prompt() Prompt {
	p := Prompt{
		fence("Build this in your working folder:", "task", b.Plan),
		fence("The repository's conventions:", "conventions", b.Conventions).at(Important),
		fence("The user asks you to take most care over this:", "focus", b.Focus),
		fence("When you have finished, this command is run on a clean copy that holds your patch and nothing else. It must succeed. "+
			"It is also run with the tests and their way of being started as they were before your patch, and with your tests but without your change:", "proof", b.Proof),
	}
	if b.Resumed {
		p = append(p, say("This is a later round. What was kept of your earlier work is in the working folder, on top of the user's files "+
			"as they are now: look before you rely on it. Ignored files and processes of the last round are gone."))
	}
	return append(p,
		fence("Your last report:", "report", b.Report).at(Helpful),
		fence("The results of the proof on your last patch. If it failed before too, the cause may not be yours: look, and if you cannot mend it, say so. "+
			"If the old tests fail, put them back and mend the code, or say why the task needs them changed:", "results", describeProof(b.Results)),
		fence("The end of the output of the run that failed, as material:", "log", b.ProofLog),
		fence("An inspector found these faults. Check each; fix it, or say in your report why it is no fault:", "findings", describe(b.Findings)),
		fence("The user replies:", "reply", b.Message),
		fence("You began this in a conversation that grew too long. Your work is in the working folder: look at git status and git diff, "+
			"and go on from there, reading less at a time. What you last said and did:", "notes", b.Notes).at(Important),
		claimForm(b.Mark))
}

// GoOn asks a builder that ended its turn with no Claim for one. Commands says what became of those in the background.
func GoOn(fault error, commands string, mark result.Mark) string {
	lead := say(fmt.Sprintf("Your claim could not be read: %v. If work is left that you can do, do it first.", fault))
	if commands != "" {
		lead = fence("Go on. This became of the commands that you ran in the background, as material:", "background", commands)
	}
	return Prompt{lead, claimForm(mark)}.String()
}

func claimForm(mark result.Mark) Section {
	return form(`Your answer is a claim. "done": all of the task is built. "partial": some of it is left. "blocked": it cannot be built as asked. `+
		"Giving up honestly is a good answer: your work is kept, and the user learns what stands in the way. A false \"done\" is the worst one.\n",
		mark, `{"claim": "done, partial or blocked", "summary": "`+result.ExampleReport+`"}`)
}

// built tells an inspector what is known about a builder's patch.
func built(c *artifacts.Candidate) Prompt {
	if c == nil {
		return nil
	}
	p := Prompt{
		fence("The builder's report, with any answers to earlier findings. It is material, and its author wants your approval: check what it says.",
			"report", c.Report).at(Important),
		fence("The runner tested the change itself. A proof that passes without the change too does not show that the change works:", "results", describeProof(c.Proof)),
	}
	if c.Proof.TestsChanged() {
		p = append(p, say("The change passes only because it alters what the tests demand, and your approval would accept that. "+
			"Approve only if the plan calls for each such alteration. Otherwise it is a high finding."))
	}
	return p
}

func describeProof(p *artifacts.Proof) string {
	if p == nil {
		return ""
	}
	status := func(exit *int) string {
		if exit == nil {
			return "not needed"
		}
		return fmt.Sprintf("exit status %d", *exit)
	}
	return fmt.Sprintf("command: %s\nwith the patch: %s\nwith the old tests: %s\nwithout the change: %s\nin short: %s\n%s",
		p.Command, status(&p.Exit), status(p.WithOldTests), status(p.WithoutChange), p.Shown(), strings.Join(slices.Concat(p.Tests, []string{p.Unclear}), "\n"))
}

package steps

import (
	"fmt"
	"slices"
	"strings"

	"seconder/artifacts"
	"seconder/runner/internal/agent"
	"seconder/runner/internal/prompt"
	"seconder/runner/internal/repo"
	"seconder/runner/internal/result"
)

// Brief is what reviewers are told beside the Subject, and how they are asked.
type Brief struct {
	prompt.Background
	Focus     string
	Message   string              // the user's reply
	Findings  []artifacts.Finding // of earlier rounds and runs, whatever became of them
	Unchanged []string            // the ids of those that were open on this very Subject; only a Message can close them
	Dismissed []artifacts.Finding // what the user has overruled, in code that is still there
	Shown     *Shown              // what the conversations have seen already, if any

	FailOn    artifacts.Severity
	Deep      bool // each pass gets several readings
	MaxPasses int

	passing []string // the ids of the reproduced findings whose tests pass on this Subject
	refuted bool     // the questions are about findings that a reproducer has refuted
}

// inquiry is the questions of one round.
type inquiry struct {
	questions []question
	changes   []repo.Change
	passes    []*pass
	shown     Shown
}

// question is one reading of one pass over the Subject, by one agent.
type question struct {
	agent  agent.Agent
	model  string
	pass   *pass
	review prompt.Review
	update *prompt.Update // enough for a conversation that goes on; nil if it needs the whole review again
}

// prompt is the question as it is sent, in a conversation with this mark.
func (q question) prompt(mark result.Mark) prompt.Prompt {
	if q.review.Mark = mark; q.update != nil {
		return q.update.Prompt(q.review).Within(room(q.agent))
	}
	return q.review.Prompt().Within(room(q.agent))
}

// reader names the model, with its reading if it has several.
func (q question) reader() string {
	if q.review.Reading.Name == "" {
		return q.model
	}
	return q.model + " (" + q.review.Reading.Name + ")"
}

// topic is the same for a conversation in every round.
func (q question) topic() string { return fmt.Sprintf("%s, pass %d", q.reader(), q.pass.number) }

// frame is more bytes than the words that only some questions have.
const frame = 1500

// CheckRoom returns an error if what every question must hold leaves one of the agents no room for the change.
func CheckRoom(subject Subject, agents []agent.Agent, brief Brief) error {
	_, err := fit(brief.common(subject).Prompt(), smallest(agents), 2*frame)
	return err
}

// common is what all the questions about a Subject share.
func (b Brief) common(subject Subject) prompt.Review {
	review := prompt.Review{
		Background: b.Background, OfChange: len(subject.Changes) > 0, Plan: subject.Plan.Text(), Focus: b.Focus, Message: b.Message,
		Earlier: slices.DeleteFunc(artifacts.Standing(b.Findings), isRunners), Inherited: b.Message == "" && len(b.Unchanged) > 0, Dismissed: b.Dismissed,
	}
	if b.Message != "" || len(b.Findings) > 0 {
		review.NextID = nextID(b.Findings)
	}
	return review
}

// inquire puts every pass to every agent. A plan is one empty pass, and there is no question about a change of which nothing can be shown.
func inquire(subject Subject, agents []agent.Agent, brief Brief) (inquiry, error) {
	in := inquiry{changes: subject.Changes}
	if len(in.changes) > 0 && !slices.ContainsFunc(in.changes, func(c repo.Change) bool { return c.Kind == repo.Text }) {
		return in, nil
	}
	common, least := brief.common(subject), room(smallest(agents))
	fixed, err := fit(common.Prompt(), smallest(agents), 2*frame)
	if err != nil {
		return in, err
	}
	// What is merely helpful takes a quarter of the room at most from the change.
	used := min(fixed.Size(), fixed.Within(0).Size()+least/4)
	in.passes = splitChange(in.changes, least-used-frame, brief.MaxPasses)

	readings := []prompt.Reading{{}}
	if brief.Deep {
		readings = prompt.Readings()
	}
	for _, a := range agents {
		for _, p := range in.passes {
			review := common
			review.Earlier, review.Files, review.Diff, review.Pass, review.Passes = nil, p.lines, strings.Join(p.diffs, ""), p.number, len(in.passes)
			for _, review.Reading = range readings {
				in.questions = append(in.questions, question{agent: a, model: a.Model().Name, pass: p, review: review})
			}
		}
	}
	for _, f := range common.Earlier {
		for _, q := range in.askers(f) {
			q.review.Earlier = append(q.review.Earlier, f)
		}
	}
	in.shown = shownOf(subject, brief, in.questions)
	in.questions = in.narrow(brief, least)
	return in, nil
}

// askers returns the questions that an open finding goes back with: in the pass that has its
// line, those of all who reported it, or else the first of its model, or else the first.
func (in inquiry) askers(f artifacts.Finding) []*question {
	part := in.passes[0]
	for _, p := range slices.Backward(in.passes) {
		if i := slices.Index(p.paths, f.Path); i >= 0 {
			if part = p; f.Quote != "" && strings.Contains(p.diffs[i], f.Quote) {
				break
			}
		}
	}
	var saw, sameModel, others []*question
	for i := range in.questions {
		switch q := &in.questions[i]; {
		case q.pass != part:
		case slices.Contains(f.SeenBy, q.reader()):
			saw = append(saw, q)
		case q.model == f.Model:
			sameModel = append(sameModel, q)
		default:
			others = append(others, q)
		}
	}
	if len(saw) > 0 {
		return saw
	}
	return append(sameModel, others...)[:1]
}

// coverage counts a pass as read unless it was put to some, and none of them answered. One that was put to nobody was read in an earlier round.
func (in inquiry) coverage(answers []answer) *artifacts.Coverage {
	return measureCoverage(in.changes, in.passes, func(p *pass) bool {
		return !slices.ContainsFunc(answers, func(a answer) bool { return a.pass == p }) ||
			slices.ContainsFunc(answers, func(a answer) bool { return a.pass == p && a.err == nil })
	})
}

// room is how many bytes a prompt for this agent may hold.
func room(a agent.Agent) int { return a.Model().PromptBytes - len(a.System) }

func smallest(agents []agent.Agent) agent.Agent {
	return slices.MinFunc(agents, func(a, b agent.Agent) int { return room(a) - room(b) })
}

// fit cuts a prompt to what an agent has room for, with some bytes to spare.
func fit(p prompt.Prompt, a agent.Agent, spare int) (prompt.Prompt, error) {
	p = p.Within(room(a) - spare)
	excess := p.Size() + spare - room(a)
	if excess <= 0 {
		return p, nil
	}
	next := "choose a model with a larger context, or raise this one's on its server and as its limit.context in OpenCode's configuration"
	if longest := slices.MaxFunc(p, func(a, b prompt.Section) int { return len(a.Text) - len(b.Text) }); len(longest.Text) > excess {
		next = "shorten the " + longest.Tag + ", or choose a model with a larger context"
	}
	kB := a.Model().PromptBytes / 1000
	return nil, fmt.Errorf("the prompt needs %d kB, and %s has room for %d kB; %s", max((a.Model().PromptBytes+excess)/1000, kB+1), a.Model().Name, kB, next)
}

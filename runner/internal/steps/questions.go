package steps

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"seconder/artifacts"
	"seconder/runner/internal/agent"
	"seconder/runner/internal/prompt"
	"seconder/runner/internal/repo"
	"seconder/runner/internal/result"
)

// Brief is what reviewers are told beside the Subject.
type Brief struct {
	Focus     string
	Message   string              // the user's reply
	Findings  []artifacts.Finding // of earlier rounds and runs, whatever became of them
	Unchanged []string            // the ids of those that were open on this very Subject; only a Message can close them
	Dismissed []artifacts.Finding // what the user has overruled, in code that is still there
	FailOn    artifacts.Severity
	MaxPasses int
	Built     *artifacts.Candidate // the change, if a builder has just made it

	tokens []artifacts.Finding // the runner's own findings on this Subject
}

// Question is one pass over the Subject, put to one agent.
type Question struct {
	Agent agent.Agent

	model  string
	pass   *pass
	review prompt.Review
}

// Prompt is the Question as it is sent, in a conversation with this mark.
func (q Question) Prompt(mark result.Mark) prompt.Prompt {
	q.review.Mark = mark
	return q.review.Prompt().Within(room(q.Agent))
}

// Questions puts every pass to every agent, and says what they would cover if all were answered. A plan is one empty pass.
// There is no question about a change of which nothing can be shown.
func Questions(subject Subject, agents []agent.Agent, brief Brief) ([]Question, *artifacts.Coverage, error) {
	if len(subject.Changes) > 0 && !slices.ContainsFunc(subject.Changes, func(c repo.Change) bool { return c.Kind == repo.Text }) {
		return nil, measureCoverage(subject.Changes, nil, nil), nil
	}
	common := prompt.Review{
		Plan: subject.Plan.Text(), Focus: brief.Focus, Message: brief.Message, Built: brief.Built,
		Earlier: slices.DeleteFunc(artifacts.Standing(brief.Findings), isRunners), Inherited: brief.Message == "" && len(brief.Unchanged) > 0, Dismissed: brief.Dismissed,
	}
	if brief.Message != "" || len(brief.Findings) > 0 {
		common.NextID = nextID(brief.Findings)
	}
	const frame = 2000 // bytes; more than the words around a diff take
	smallest := slices.MinFunc(agents, func(a, b agent.Agent) int { return cmp.Compare(room(a), room(b)) })
	fixed, err := fit(common.Prompt(), smallest, 2*frame)
	if err != nil {
		return nil, nil, err
	}
	passes := splitChange(subject.Changes, room(smallest)-fixed.Size()-frame, brief.MaxPasses)

	var questions []Question
	for _, a := range agents {
		for _, p := range passes {
			review := common
			if review.Earlier = nil; len(subject.Changes) > 0 {
				review.Files, review.Diff, review.Pass, review.Passes = p.lines, strings.Join(p.diffs, ""), p.number, len(passes)
			}
			questions = append(questions, Question{a, a.Model().Name, p, review})
		}
	}
	// An open finding goes back to the models that made it, or else to the first, with the pass that has its file.
	for _, f := range common.Earlier {
		part, asked := max(0, slices.IndexFunc(passes, func(p *pass) bool { return slices.Contains(p.paths, f.Path) })), false
		for i := len(questions) - len(passes) + part; i >= 0; i -= len(passes) {
			if q := &questions[i]; q.model == f.Model || slices.Contains(f.SeenBy, q.model) || !asked && i == part {
				q.review.Earlier, asked = append(q.review.Earlier, f), true
			}
		}
	}
	return questions, measureCoverage(subject.Changes, passes, func(*pass) bool { return true }), nil
}

// room is how many bytes a prompt for this agent may hold.
func room(a agent.Agent) int { return a.Model().PromptBytes - len(a.System) }

// fit cuts a prompt to what an agent has room for, with some bytes to spare.
func fit(p prompt.Prompt, a agent.Agent, spare int) (prompt.Prompt, error) {
	if p = p.Within(room(a) - spare); p.Size() > room(a)-spare {
		return nil, fmt.Errorf("the prompt needs %d kB, and %s has room for %d kB; shorten the plan, or choose a model with a larger context",
			(p.Size()+spare+len(a.System))/1000, a.Model().Name, a.Model().PromptBytes/1000)
	}
	return p, nil
}

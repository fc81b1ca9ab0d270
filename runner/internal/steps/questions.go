package steps

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"seconder/artifacts"
	"seconder/runner/internal/agent"
	"seconder/runner/internal/prompt"
	"seconder/runner/internal/result"
)

// Brief is what reviewers are told beside the Subject.
type Brief struct {
	Focus     string
	Message   string              // the user's reply
	Findings  []artifacts.Finding // of earlier rounds, whatever became of them
	MaxPasses int
}

// Question is one pass over the Subject, put to one agent.
type Question struct {
	Agent agent.Agent

	pass   *pass
	review prompt.Review
}

// Prompt is the Question as it is sent, in a conversation with this mark.
func (q Question) Prompt(mark result.Mark) prompt.Prompt {
	q.review.Mark = mark
	return q.review.Prompt().Within(room(q.Agent))
}

// Questions puts every pass to every agent, and says what they would cover if all were answered. A plan is one empty pass.
func Questions(subject Subject, agents []agent.Agent, brief Brief) ([]Question, *artifacts.Coverage, error) {
	common := prompt.Review{Plan: subject.Plan.Text(), Focus: brief.Focus, Message: brief.Message, Earlier: artifacts.Standing(brief.Findings)}
	if brief.Message != "" || len(brief.Findings) > 0 {
		common.NextID = findingID(lastNumber(brief.Findings) + 1)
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
			questions = append(questions, Question{a, p, review})
		}
	}
	// An open finding goes back to the model that made it, with the pass that has its file.
	for _, f := range common.Earlier {
		author := max(0, slices.IndexFunc(agents, func(a agent.Agent) bool { return a.Model().Name == f.Model }))
		part := max(0, slices.IndexFunc(passes, func(p *pass) bool { return slices.Contains(p.paths, f.Path) }))
		q := &questions[author*len(passes)+part]
		q.review.Earlier = append(q.review.Earlier, f)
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

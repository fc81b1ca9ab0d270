package runner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"seconder/artifacts"
	"seconder/runner/opencode"
	"seconder/runner/prompt"
)

// question is one pass put to one model, and what came of it.
type question struct {
	model  opencode.Model
	pass   *pass
	prompt prompt.Review

	verdict artifacts.Verdict
	err     error
}

// judgeRole is the role of those who give this run's verdict.
func (r *Run) judgeRole() artifacts.Role {
	if r.job.Role == artifacts.Reviewer {
		return artifacts.Reviewer
	}
	return artifacts.Inspector
}

// commonPrompt is what every question of a round has.
func (r *Run) commonPrompt() prompt.Review {
	review := prompt.Review{Plan: r.job.Plan.Text(), Focus: r.settings.Focus, Message: r.job.Message}
	if r.job.Role == artifacts.Builder {
		// A build's inspector is new in each round, and every reply may have changed the task.
		for _, round := range slices.Backward(r.record.Rounds) {
			review.Message = strings.TrimSpace(round.Message + "\n\n" + review.Message)
		}
	}
	if r.job.Message != "" || len(r.record.Findings) > 0 {
		review.NextID = findingID(lastNumber(r.record.Findings) + 1)
	}
	return review
}

// promptRoom is how many bytes of a change fit into a prompt for each of the judges.
func (r *Run) promptRoom() (int, error) {
	review := r.commonPrompt()
	review.Earlier = unresolved(r.record.Findings)
	const frame = 2000 // the words around a diff, and then some
	used := len(prompt.System(r.judgeRole())) + len(review.String()) + frame
	smallest := slices.MinFunc(r.judges, func(a, b opencode.Model) int { return cmp.Compare(a.PromptBytes, b.PromptBytes) })
	return smallest.PromptBytes - used, checkFit(smallest, used+frame)
}

func checkFit(model opencode.Model, size int) error {
	if size > model.PromptBytes {
		return fmt.Errorf("the prompt needs %d kB, and %s has room for %d kB; shorten the plan, or choose a model with a larger context",
			size/1000, model.Name, model.PromptBytes/1000)
	}
	return nil
}

// questions puts every pass to every judge. A plan is one empty pass.
func (r *Run) questions() ([]*question, []*pass, error) {
	room, err := r.promptRoom()
	if err != nil {
		return nil, nil, err
	}
	passes := splitChange(r.changes, room, r.settings.MaxPasses)
	common := r.commonPrompt()
	var questions []*question
	for _, model := range r.judges {
		for i, p := range passes {
			review := common
			if len(r.changes) > 0 {
				review.Files, review.Diff, review.Pass, review.Passes = p.lines, strings.Join(p.diffs, ""), i+1, len(passes)
			}
			questions = append(questions, &question{model: model, pass: p, prompt: review})
		}
	}
	// An open finding goes back to the model that made it, with the pass that has its file.
	for _, f := range unresolved(r.record.Findings) {
		judge := max(0, slices.Index(modelNames(r.judges), f.Model))
		part := max(0, slices.IndexFunc(passes, func(p *pass) bool { return slices.Contains(p.paths, f.Path) }))
		q := questions[judge*len(passes)+part]
		q.prompt.Earlier = append(q.prompt.Earlier, f)
	}
	return questions, passes, nil
}

package steps

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/runner/internal/agent"
	"seconder/runner/internal/prompt"
	"seconder/runner/internal/result"
	"seconder/runner/internal/workspace"
)

// answer is what came of a Question: a verdict or an error.
type answer struct {
	Question
	verdict artifacts.Verdict
	err     error
}

// Review has agents give their verdicts on the Subject's changes, or on its plan if there are none.
// With an error, the Assessment still holds what those that answered have found.
func Review(ctx context.Context, env Env, subject Subject, agents []agent.Agent, brief Brief) (*artifacts.Assessment, error) {
	inquiry, err := Inquire(subject, agents, brief)
	if err == nil && len(subject.Changes) > 0 {
		brief.tokens, err = findTokens(ctx, env, subject)
	}
	if err != nil {
		return nil, err
	}
	brief.Findings = artifacts.CarriedOver(brief.Findings)
	if len(inquiry.Questions) == 0 {
		return assess(brief, nil, inquiry.Coverage())
	}
	if err := storeDiff(env, subject); err != nil {
		return nil, err
	}
	env.Log.Phase(inquiry.String())
	answers, askErr := askAll(ctx, env, subject, inquiry.Questions, 0, brief.Findings)
	if answers == nil {
		return nil, askErr
	}
	assessment, err := assess(brief, answers, inquiry.coverage(answers))
	if err = cmp.Or(err, askErr); err == nil && assessment.Complete() {
		_ = inquiry.shown.save(env.Log.Folder()) // Without it, the next round sends everything again.
	}
	return assessment, err
}

// askAll puts questions side by side, and looks up the quotes of their findings and of the earlier ones.
// The conversations are numbered from offset on. Without a Workspace there are no answers.
func askAll(ctx context.Context, env Env, subject Subject, questions []Question, offset int, earlier []artifacts.Finding) ([]answer, error) {
	w, err := env.Workspaces.Open(ctx, questions[0].Agent.Name, subject.Tree, questions[0].Agent.Access)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	answers := make([]answer, len(questions))
	var group sync.WaitGroup
	for i, q := range questions {
		group.Go(func() {
			answers[i] = ask(ctx, env, w, subject, offset+i+1, q)
		})
	}
	group.Wait()

	lists := [][]artifacts.Finding{earlier}
	for _, a := range answers {
		lists = append(lists, a.verdict.Findings)
	}
	// What has been paid for is kept, even if the run was stopped meanwhile.
	return answers, anchor(context.WithoutCancel(ctx), env.Snapshot, subject, w.Box.Dir, lists...)
}

// storeDiff keeps the change that is inspected, for the reports.
func storeDiff(env Env, subject Subject) error {
	if len(subject.Changes) == 0 {
		return nil
	}
	file, err := env.Log.Folder().Append(artifacts.DiffFile)
	if err != nil {
		return err
	}
	err = file.Truncate(0)
	for _, change := range subject.Changes {
		_, writeErr := file.WriteString(env.Log.Masker.Text(change.Diff)) // A very large file has not been masked yet.
		err = cmp.Or(err, writeErr)
	}
	return cmp.Or(err, file.Close())
}

// String says what is about to be done, for the progress.
func (in Inquiry) String() string {
	what := "reviewing the plan"
	if len(in.changes) > 0 {
		what = "inspecting " + report.Count(len(in.changes), "file")
	}
	if in.Questions[0].update != nil {
		what += " again, in " + report.Count(len(in.Questions), "conversation")
	} else if len(in.passes) > 1 {
		what += fmt.Sprintf(" in %d passes", len(in.passes))
	}
	var names []string
	for _, q := range in.Questions {
		names = appendNew(names, q.reader())
	}
	return what + " with " + strings.Join(names, ", ")
}

// ask puts a question in a conversation of its own, or in the one that an earlier round had on the same pass.
func ask(ctx context.Context, env Env, w *workspace.Workspace, subject Subject, number int, q Question) answer {
	c, err := env.Agents.Open(ctx, w, q.Agent, number, q.topic())
	if err != nil {
		return answer{Question: q, err: err}
	}
	defer c.Close()

	reader := result.Reader{Mark: result.NewMark(), Subject: subject.texts()}
	whole := q
	whole.update = nil
	text, err := c.Resume(ctx, q.Prompt(reader.Mark).String(), whole.Prompt(reader.Mark).String)
	verdict, fault := reader.Verdict(text)
	if err == nil && fault != nil {
		env.Log.Phase(fmt.Sprintf("asking %s to repair its verdict: %v", c.Model().Name, fault))
		text, err = c.Continue(ctx, "repair", prompt.Repair(fault, reader.Mark))
		verdict, fault = reader.Repaired(verdict, text)
	}
	switch q.model = c.Model().Name; { // A fallback may have answered.
	case verdict.Word.Objects(): // It counts even if its turn then failed.
	case err != nil:
		return answer{Question: q, err: err}
	case fault != nil:
		return answer{Question: q, err: fmt.Errorf("no valid verdict after one repair turn: %w; run it again, or choose another --model", fault)}
	}
	return answer{Question: q, verdict: verdict}
}

package steps

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/runner/internal/agent"
	"seconder/runner/internal/prompt"
	"seconder/runner/internal/result"
	"seconder/runner/internal/workspace"
)

// answer is what came of a question: a verdict or an error.
type answer struct {
	question
	verdict artifacts.Verdict
	err     error
}

// Review has agents give their verdicts on the Subject's changes, or on its plan if there are none.
// With an error, the Assessment still holds what those that answered have found.
func Review(ctx context.Context, env Env, subject Subject, agents []agent.Agent, brief Brief) (*artifacts.Assessment, error) {
	inquiry, err := inquire(subject, agents, brief)
	if err != nil {
		return nil, err
	}
	tokens, err := findTokens(ctx, env, subject, brief.Findings)
	if err != nil {
		return nil, err
	}
	brief.Findings = artifacts.CarriedOver(brief.Findings)
	if len(inquiry.questions) == 0 {
		return assess(brief, nil, tokens, inquiry.coverage(nil))
	}
	if err := storeDiff(env, subject); err != nil {
		return nil, err
	}
	env.Log.Phase(inquiry.String())
	answers, askErr := askAll(ctx, env, subject, inquiry.questions, 0, brief.Findings)
	if answers == nil {
		return nil, askErr
	}
	assessment, err := assess(brief, answers, tokens, inquiry.coverage(answers))
	if err = cmp.Or(err, askErr); err == nil && assessment.Complete() && !agents[0].Fresh {
		_ = inquiry.shown.save(env.Log.Folder()) // Without it, the next round sends everything again.
	}
	return assessment, err
}

// ReviewPrompts returns the prompts that Review would send, and how much of the change they hold.
func ReviewPrompts(subject Subject, agents []agent.Agent, brief Brief) (prompts []prompt.Prompt, _ *artifacts.Coverage, err error) {
	inquiry, err := inquire(subject, agents, brief)
	for _, q := range inquiry.questions {
		prompts = append(prompts, q.prompt(result.Sample))
	}
	return prompts, inquiry.coverage(nil), err
}

// askAll puts questions side by side, and looks up the quotes of their findings and of the earlier ones.
// The conversations are numbered from offset on. Without a Workspace there are no answers.
func askAll(ctx context.Context, env Env, subject Subject, questions []question, offset int, earlier []artifacts.Finding) ([]answer, error) {
	w, err := env.Workspaces.Open(ctx, questions[0].agent.Name, subject.Tree, questions[0].agent.Access)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	answers := make([]answer, len(questions))
	var group sync.WaitGroup
	for i, q := range questions {
		group.Go(func() { answers[i] = ask(ctx, env, w, subject, offset+i+1, q) })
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
	file, err := os.OpenFile(env.Log.Folder().Path(artifacts.DiffFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	for _, change := range subject.Changes {
		_, _ = out.WriteString(change.Diff) // Flush returns any error.
	}
	return cmp.Or(out.Flush(), file.Close())
}

// String says what is about to be done, for the progress.
func (in inquiry) String() string {
	what := "reviewing the plan"
	if len(in.changes) > 0 {
		what = "inspecting " + report.Count(len(in.changes), "file")
	}
	if in.questions[0].update != nil {
		what += " again, in " + report.Count(len(in.questions), "conversation")
	} else if len(in.passes) > 1 {
		what += fmt.Sprintf(" in %d passes", len(in.passes))
	}
	var names []string
	for _, q := range in.questions {
		names = appendNew(names, q.reader())
	}
	return what + " with " + strings.Join(names, ", ")
}

// ask puts a question in a conversation of its own, or in the one that an earlier round had on the same pass.
func ask(ctx context.Context, env Env, w *workspace.Workspace, subject Subject, number int, q question) answer {
	c, err := env.Agents.Open(ctx, w, q.agent, number, q.topic())
	if err != nil {
		return answer{question: q, err: err}
	}
	defer c.Close()

	reader := result.Reader{Mark: result.NewMark(), Subject: subject.texts()}
	whole := q
	whole.update = nil
	text, err := c.Resume(ctx, q.prompt(reader.Mark).String(), whole.prompt(reader.Mark).String)
	verdict, fault := reader.Verdict(text, c.Said()...)
	if err == nil && fault != nil {
		env.Log.Phase(fmt.Sprintf("asking %s to repair its verdict: %v", c.Model().Name, fault))
		text, err = c.Continue(ctx, "repair", prompt.Repair(fault, reader.Mark))
		verdict, fault = reader.Repaired(verdict, text, c.Said()...)
	}
	switch q.model = c.Model().Name; { // A fallback may have answered.
	case verdict.Word.Objects(): // It counts even if its turn then failed.
	case err != nil:
		return answer{question: q, err: err}
	case fault != nil:
		return answer{question: q, err: fmt.Errorf("no valid verdict after one repair turn: %w; run it again, or choose another --model", fault)}
	}
	return answer{question: q, verdict: verdict}
}

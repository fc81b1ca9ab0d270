package steps

import (
	"cmp"
	"context"
	"fmt"
	"slices"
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
	questions, coverage, err := Questions(subject, agents, brief)
	if err == nil && len(subject.Changes) > 0 {
		brief.tokens, err = findTokens(ctx, env, subject)
	}
	if err != nil {
		return nil, err
	} else if len(questions) == 0 {
		return assess(brief, nil, coverage)
	}
	if err := storeDiff(env, subject); err != nil {
		return nil, err
	}
	w, err := env.Workspaces.Open(ctx, agents[0].Name, subject.Tree, agents[0].Access)
	if err != nil {
		return nil, err
	}
	defer w.Close()

	passes := passesOf(questions)
	env.Log.Phase(describeReview(subject, agents, len(passes)))
	answers := make([]answer, len(questions))
	var group sync.WaitGroup
	for i, q := range questions {
		group.Go(func() {
			verdict, err := ask(ctx, env, w, subject, i+1, q)
			answers[i] = answer{q, verdict, err}
		})
	}
	group.Wait()

	// What has been paid for is kept, even if the run was stopped meanwhile.
	brief.Findings = slices.Clone(brief.Findings)
	lists := [][]artifacts.Finding{brief.Findings}
	for _, a := range answers {
		lists = append(lists, a.verdict.Findings)
	}
	anchorErr := anchor(context.WithoutCancel(ctx), env.Snapshot, subject, w.Box.Dir, lists...)
	assessment, err := assess(brief, answers, measureCoverage(subject.Changes, passes, func(p *pass) bool {
		return slices.ContainsFunc(answers, func(a answer) bool { return a.pass == p && a.err == nil })
	}))
	return assessment, cmp.Or(err, anchorErr)
}

func passesOf(questions []Question) (passes []*pass) {
	for _, q := range questions {
		passes = appendNew(passes, q.pass)
	}
	return passes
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

func describeReview(subject Subject, agents []agent.Agent, passes int) string {
	what := "reviewing the plan"
	if len(subject.Changes) > 0 {
		what = "inspecting " + report.Count(len(subject.Changes), "file")
	}
	if passes > 1 {
		what += fmt.Sprintf(" in %d passes", passes)
	}
	var names []string
	for _, a := range agents {
		names = append(names, a.Model().Name)
	}
	return what + " with " + strings.Join(names, ", ")
}

// ask puts a question in a conversation of its own, or in the one that an earlier round had on the same pass.
func ask(ctx context.Context, env Env, w *workspace.Workspace, subject Subject, number int, q Question) (artifacts.Verdict, error) {
	c, err := env.Agents.Open(ctx, w, q.Agent, number, fmt.Sprintf("%s, pass %d", q.model, q.pass.number))
	if err != nil {
		return artifacts.Verdict{}, err
	}
	defer c.Close()

	reader := result.Reader{Mark: result.NewMark(), Subject: subject.texts()}
	text, err := c.Begin(ctx, q.Prompt(reader.Mark).String())
	verdict, fault := reader.Verdict(text)
	if err == nil && fault != nil {
		env.Log.Phase(fmt.Sprintf("asking %s to repair its verdict: %v", q.model, fault))
		text, err = c.Continue(ctx, "repair", prompt.Repair(fault, reader.Mark))
		verdict, fault = reader.Repaired(verdict, text)
	}
	switch {
	case verdict.Word.Objects(): // It counts even if its turn then failed.
	case err != nil:
		return artifacts.Verdict{}, err
	case fault != nil:
		return artifacts.Verdict{}, fmt.Errorf("no valid verdict after one repair turn: %w; run it again, or choose another --model", fault)
	}
	return verdict, nil
}

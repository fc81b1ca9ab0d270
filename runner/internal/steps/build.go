package steps

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"seconder/artifacts"
	"seconder/runner/internal/agent"
	"seconder/runner/internal/prompt"
	"seconder/runner/internal/workspace"
)

// Task is what a builder is given beside the Subject's plan.
type Task struct {
	Commands
	Focus       string
	Conventions string // the repository's instructions for agents
	Feedback    prompt.Feedback
}

// BuildPrompt is the first prompt of a builder's round.
func BuildPrompt(subject Subject, builder agent.Agent, task Task) (prompt.Prompt, error) {
	return fit(prompt.Build{
		Plan: subject.Plan.Text(), Focus: task.Focus, Conventions: task.Conventions, Proof: task.Proof, Feedback: task.Feedback,
	}.Prompt(), builder, 0)
}

// Build has a builder work on the Subject's tree. It returns all the work since the Subject's base as
// one patch, also with an error if the builder's turn failed. A failure that changed no file gives no Candidate.
func Build(ctx context.Context, env Env, subject Subject, builder agent.Agent, task Task) (*artifacts.Candidate, error) {
	opening, err := BuildPrompt(subject, builder, task)
	if err != nil {
		return nil, err
	}
	w, err := setUp(ctx, env, builder.Name, subject, task.Setup, builder.Access)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	before := subject.Tree
	if task.Setup != "" {
		if before, err = w.Checkout.Collect(ctx); err != nil {
			return nil, err
		}
	}

	env.Log.Phase("building with " + builder.Model().Name)
	report, turnErr := instruct(ctx, env, w, builder, opening)

	// Nothing may still be writing while the checkout is read.
	turnErr = cmp.Or(turnErr, w.Box.Close())
	ctx = context.WithoutCancel(ctx)
	if err := w.Checkout.Verify(ctx); err != nil {
		env.Log.Violate(fmt.Errorf("%w; the builder's work is kept: seconder show %s --patch", err, env.Log.Run.ID()))
	}
	candidate, err := collect(ctx, env, w, subject, before)
	if err != nil {
		w.Keep()
		return nil, fmt.Errorf("collect the patch: %w; the builder's files are in %s", err, w.Checkout.Work)
	}
	if turnErr != nil && candidate.Tree == subject.Tree {
		return nil, turnErr
	}
	if ignored := w.Checkout.Ignored; len(ignored) > 0 && task.Setup == "" {
		candidate.Limitations = append(candidate.Limitations, fmt.Sprintf("Not in the patch, since git ignores it: %.200s", strings.Join(ignored, ", ")))
	}
	candidate.Report = report
	return candidate, turnErr
}

func instruct(ctx context.Context, env Env, w *workspace.Workspace, builder agent.Agent, opening prompt.Prompt) (report string, err error) {
	c, err := env.Agents.Open(ctx, w, builder, 1, builder.Name)
	if err != nil {
		return "", err
	}
	defer c.Close()
	return c.Begin(ctx, opening.String())
}

// collect stores the files of a Workspace as a patch. Before is their tree when the builder's turn began.
func collect(ctx context.Context, env Env, w *workspace.Workspace, subject Subject, before string) (*artifacts.Candidate, error) {
	tree, err := w.Checkout.Collect(ctx)
	if err != nil {
		return nil, err
	}
	// What --setup made is not the builder's work, unless the builder went on to edit it.
	if tree, err = env.Snapshot.Rebase(ctx, before, tree, subject.Tree); err != nil {
		return nil, err
	}
	candidate, patch := &artifacts.Candidate{Tree: tree}, env.Log.Folder().Path(artifacts.PatchFile)
	if candidate.Files, err = env.Snapshot.SavePatch(ctx, tree, patch); err == nil && len(candidate.Files) > 0 {
		candidate.Patch, _ = filepath.Rel(string(env.Log.Run), patch) // It lies in that folder.
		candidate.Changes, err = env.Snapshot.Stat(ctx, tree)
	}
	for _, omitted := range w.Checkout.Omitted {
		candidate.Limitations = append(candidate.Limitations, "Not in the patch: "+omitted.String())
	}
	return candidate, err
}

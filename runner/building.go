package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"seconder/artifacts"
	"seconder/runner/internal/agent"
	"seconder/runner/internal/repo"
	"seconder/runner/internal/steps"
)

// building is the terms of a build's next round.
type building struct {
	about      artifacts.Subject
	subject    steps.Subject
	builder    agent.Agent
	task       steps.Task
	inspectors []agent.Agent // none without --inspect
	brief      steps.Brief
	rounds     int
	setback    string // why the round before was not the last
}

// prepareBuild checks all that a build needs before a model is called.
func (r Runner) prepareBuild(ctx context.Context, in input) (b building, err error) {
	s, plan := in.settings, in.job.Plan
	switch {
	case in.engine.shortfall != nil:
		return b, in.engine.shortfall
	case len(in.models) > 1:
		return b, errors.New("a build takes one model; give one --model, and name the inspector with --inspect-model")
	}
	b = building{
		about:   in.about(taskTitle(plan)),
		subject: steps.Subject{Base: in.snapshot.Tree, Plan: plan},
		builder: agentsOf(artifacts.Builder, in.models)[0],
		task:    steps.Task{Commands: steps.Commands{Setup: s.Setup, Proof: s.Proof}, Focus: s.Focus},
		brief:   in.brief(),
		rounds:  s.Rounds,
	}.after(in.past, in.job.Message)
	if b.about.Approval, err = r.buildApproval(ctx, in); err != nil {
		return b, err
	}
	if b.subject.Tree, err = workSoFar(ctx, in.snapshot, in.past); err != nil {
		return b, err
	}
	if b.task.Conventions, err = conventions(ctx, in.snapshot); err != nil || !s.Inspect {
		return b, err
	}

	models := in.models
	if s.InspectModel != "" {
		if models, err = findModels(ctx, in.engine.program, []string{s.InspectModel}); err != nil {
			return b, err
		}
	}
	b.inspectors = agentsOf(artifacts.Inspector, models)
	b.inspectors[0].Fresh = true
	// Built on a clean repository, the patch is the whole change that check asks about.
	if uncommitted, err := in.snapshot.Diff(ctx, in.base, in.snapshot.Tree, nil); err == nil && len(uncommitted) == 0 {
		b.about.Base = in.base
	}
	_, _, err = steps.Questions(b.subject, b.inspectors, b.brief) // Does the plan leave the inspector room?
	return b, err
}

func taskTitle(plan *Plan) string {
	if plan.Path != "" {
		return plan.Name
	}
	first, _, _ := strings.Cut(strings.TrimSpace(plan.Text()), "\n")
	return fmt.Sprintf("%.100s", first)
}

// workSoFar returns the user's files with the patch of the earlier rounds merged in.
func workSoFar(ctx context.Context, snapshot *repo.Snapshot, past *artifacts.Record) (tree string, err error) {
	if past.Patch == "" {
		return snapshot.Tree, nil
	}
	// An applied patch is merged too, since the user may have stashed it. If it collides, they have built on it.
	tree, err = snapshot.Merge(ctx, past.Patch)
	if _, conflict := errors.AsType[*repo.ConflictError](err); conflict && past.Applied {
		return snapshot.Tree, nil
	} else if err != nil {
		return "", fmt.Errorf("merge the builder's patch into your files: %w; settle it with seconder apply %s --conflicts", err, past.ID)
	}
	return tree, nil
}

// conventions returns what the repository tells agents about how to work.
func conventions(ctx context.Context, snapshot *repo.Snapshot) (string, error) {
	names := []string{"AGENTS.md", "CLAUDE.md"}
	files, err := snapshot.Read(ctx, snapshot.Tree, names)
	for _, name := range names {
		// A link reads as the name of its target.
		if _, isLink := files[string(files[name])]; !isLink && len(files[name]) > 0 {
			return string(files[name]), err
		}
	}
	return "", err
}

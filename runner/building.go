package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"seconder/artifacts"
	"seconder/runner/internal/agent"
	"seconder/runner/internal/opencode"
	"seconder/runner/internal/prompt"
	"seconder/runner/internal/repo"
	"seconder/runner/internal/steps"
)

// building is the terms of a build's next round. Its past includes the rounds of this command.
type building struct {
	input
	about       artifacts.Subject
	subject     steps.Subject
	entrants    []entrant
	prover      *steps.Prover
	conventions string
}

// entrant is a builder, with those that inspect its patch.
type entrant struct {
	builder    agent.Agent
	inspectors []agent.Agent // none without --inspect
}

// prepareBuild checks all that a build needs before a model is called.
func (r Runner) prepareBuild(ctx context.Context, in input) (b building, err error) {
	if in.levelErr != nil {
		return b, in.levelErr
	}
	plan := in.job.Plan
	b = building{input: in, about: in.about(taskTitle(plan)), subject: steps.Subject{Base: in.snapshot.Tree, Plan: plan}, prover: newProver(in)}
	if b.entrants, err = entrants(ctx, in); err != nil {
		return b, err
	}
	if b.about.Approval, err = r.buildApproval(ctx, in); err != nil {
		return b, err
	}
	if b.subject.Tree, err = workSoFar(ctx, in); err != nil {
		return b, err
	}
	if b.conventions, err = in.snapshot.Conventions(ctx); err != nil || !in.settings.Inspect {
		return b, err
	}
	// Built on a clean repository, the patch is the whole change that check asks about.
	if uncommitted, err := in.snapshot.Uncommitted(ctx); err == nil && len(uncommitted) == 0 {
		b.about.Base = in.span.Base
	}
	known := steps.Brief{Focus: in.settings.Focus, Message: b.earlierReplies() + in.job.Message, Findings: in.past.Findings}
	return b, steps.CheckRoom(b.subject, b.entrants[0].inspectors, known)
}

func newProver(in input) *steps.Prover {
	s := in.settings
	commands := steps.Commands{Setup: s.Setup, Proof: in.job.Fixes.proof(s.Proof)}
	return &steps.Prover{Commands: commands, AllowTestChanges: s.AllowTestChanges, Given: testPaths(in.job.Fixes.Tests)}
}

// entrants makes a builder of each model. One model inspects all their patches, so that its verdicts can be compared.
func entrants(ctx context.Context, in input) (all []entrant, err error) {
	var inspectors []opencode.Model
	if s := in.settings; s.Inspect && s.InspectModel == "" {
		inspectors = in.models[:1]
	} else if s.Inspect {
		if inspectors, err = findModels(ctx, in.program, in.job, []string{s.InspectModel}); err != nil {
			return nil, err
		}
	}
	for _, builder := range in.agents(agentOf(artifacts.Builder), in.models) {
		e := entrant{builder, in.agents(agentOf(artifacts.Inspector), inspectors)}
		index := builderIndex(in.past, modelNames(in.models), builder.Model().Name)
		e.builder.Name = artifacts.Numbered(builder.Name, index)
		for i := range e.inspectors {
			e.inspectors[i].Name, e.inspectors[i].Fresh = artifacts.Numbered(e.inspectors[i].Name, index), true
		}
		all = append(all, e)
	}
	return all, nil
}

// builderIndex gives one of the working models the same number, and so the same conversation, in every round. A single new model takes over the first's.
func builderIndex(past *artifacts.Record, working []string, model string) int {
	known := past.Builders()
	for _, name := range working {
		if len(working) > 1 && !slices.Contains(known, name) {
			known = append(known, name)
		}
	}
	return slices.Index(known, model)
}

func (b building) allAgents() (agents []agent.Agent) {
	for _, e := range b.entrants {
		agents = append(append(agents, e.builder), e.inspectors...)
	}
	return agents
}

// task is what the builders are given, with all that came of their earlier rounds.
func (b building) task() steps.Task {
	past := b.past
	return steps.Task{Setup: b.prover.Setup, Given: b.prover.Given, Build: prompt.Build{
		Focus: b.settings.Focus, Conventions: b.conventions, Proof: b.prover.Proof, Resumed: past.Round > 0, Message: b.job.Message,
		Report: past.Summary, Results: past.Proof, ProofLog: proofLog(past), Findings: artifacts.Standing(past.Findings),
	}}
}

// earlierReplies returns what the user has replied in the rounds before, any of which may have changed the task.
func (b building) earlierReplies() string {
	var replies []string
	for _, round := range b.past.Rounds {
		if round.Message != "" && round.Cause == "" {
			replies = append(replies, round.Message)
		}
	}
	return strings.Join(replies, "\n\n")
}

func taskTitle(plan *Plan) string {
	if plan.Path != "" {
		return plan.Name
	}
	first, _, _ := strings.Cut(strings.TrimSpace(plan.Text()), "\n")
	return fmt.Sprintf("%.100s", first)
}

// workSoFar returns the user's files with the patch of the earlier rounds merged in, or at first with the tests that came with the task.
func workSoFar(ctx context.Context, in input) (tree string, err error) {
	snapshot, past := in.snapshot, in.past
	if tests := in.job.Fixes.Tests; past.Patch == "" && len(tests) > 0 {
		return snapshot.With(ctx, snapshot.Tree, tests)
	} else if past.Patch == "" {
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

package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/runner/internal/agent"
	"seconder/runner/internal/opencode"
	"seconder/runner/internal/prompt"
	"seconder/runner/internal/repo"
	"seconder/runner/internal/steps"
)

// building is the terms of a build's next round.
type building struct {
	about       artifacts.Subject
	subject     steps.Subject
	entrants    []entrant
	task        steps.Task
	prover      *steps.Prover
	brief       steps.Brief
	briefOn     func(context.Context, steps.Brief, *artifacts.Record, steps.Subject, artifacts.Subject) (steps.Brief, error)
	past        *artifacts.Record
	limitations []string // of every patch
	rounds      int
	setback     string // why the round before was not the last
}

// entrant is a builder, with those that inspect its patch.
type entrant struct {
	builder    agent.Agent
	inspectors []agent.Agent // none without --inspect
}

// prepareBuild checks all that a build needs before a model is called.
func (r Runner) prepareBuild(ctx context.Context, in input) (b building, err error) {
	if in.engine.shortfall != nil {
		return b, in.engine.shortfall
	}
	s, plan, prover := in.settings, in.job.Plan, newProver(in)
	b = building{
		about:   in.about(taskTitle(plan)),
		subject: steps.Subject{Base: in.snapshot.Tree, Plan: plan},
		task:    steps.Task{Commands: prover.Commands, Focus: s.Focus, Given: prover.Given},
		prover:  prover,
		brief:   in.brief(),
		briefOn: in.briefOn,
		rounds:  s.Rounds,
	}.after(in.past, in.job.Message)
	if b.entrants, err = entrants(ctx, in); err != nil {
		return b, err
	}
	if b.about.Approval, err = r.buildApproval(ctx, in); err != nil {
		return b, err
	}
	if b.subject.Tree, err = workSoFar(ctx, in.snapshot, in.past); err != nil {
		return b, err
	}
	if b.limitations = in.job.Fixes.Limitations; in.past.Patch == "" && len(prover.Given) > 0 {
		if b.subject.Tree, err = steps.WithTests(ctx, in.snapshot, b.subject.Tree, in.job.Fixes.Tests); err != nil {
			return b, err
		}
	}
	if b.task.Conventions, err = in.snapshot.Conventions(ctx); err != nil || !s.Inspect {
		return b, err
	}
	// Built on a clean repository, the patch is the whole change that check asks about.
	if uncommitted, err := in.snapshot.Diff(ctx, in.span.Base, in.snapshot.Tree, nil); err == nil && len(uncommitted) == 0 {
		b.about.Base = in.span.Base
	}
	_, err = steps.Inquire(b.subject, b.entrants[0].inspectors, b.brief) // Does the plan leave the inspector room?
	return b, err
}

func newProver(in input) *steps.Prover {
	s := in.settings
	return &steps.Prover{Commands: steps.Commands{Setup: s.Setup, Proof: in.job.Fixes.proof(s.Proof)}, AllowTestChanges: s.AllowTestChanges, Given: in.job.Fixes.paths()}
}

// entrants makes a builder of each model. One model inspects all their patches, so that its verdicts can be compared.
func entrants(ctx context.Context, in input) (all []entrant, err error) {
	var inspectors []opencode.Model
	if s := in.settings; s.Inspect && s.InspectModel == "" {
		inspectors = in.models[:1]
	} else if s.Inspect {
		if inspectors, err = in.findModels(ctx, []string{s.InspectModel}); err != nil {
			return nil, err
		}
	}
	for _, builder := range in.agents(artifacts.Builder, in.models) {
		builder.System += in.sandboxNote()
		e := entrant{builder, in.agents(artifacts.Inspector, inspectors)}
		index := builderIndex(in.past, strings.Split(joinNames(in.models), ", "), builder.Model().Name)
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

func (b building) agents() (agents []agent.Agent) {
	for _, e := range b.entrants {
		agents = append(append(agents, e.builder), e.inspectors...)
	}
	return agents
}

// after returns the building as its next round needs it: told of the rounds in the Record, and of the user's reply.
func (b building) after(past *artifacts.Record, message string) building {
	b.past, b.setback = past, setback(past)
	b.task.Feedback = prompt.Feedback{
		Resumed: past.Round > 0, Message: message, Report: past.Summary, Results: past.Proof, ProofLog: proofLog(past), Findings: artifacts.Standing(past.Findings),
	}
	// The inspector is new in each round, and every reply may have changed the task.
	var replies []string
	for _, round := range past.Rounds {
		if round.Message != "" && round.Cause == "" {
			replies = append(replies, round.Message)
		}
	}
	b.brief.Findings, b.brief.Message = past.Findings, strings.TrimSpace(strings.Join(append(replies, message), "\n\n"))
	return b
}

// setback says what fault a round ended in that another could mend, or is "". A builder that gives up is taken at its word.
func setback(record *artifacts.Record) string {
	switch {
	case record.LatestCommand().Status != artifacts.Finished, record.Claim == artifacts.ClaimBlocked:
		return ""
	case record.Proof.Failed():
		return "the proof failed"
	case record.Word == artifacts.Revise:
		return "the inspector wants " + report.Count(len(artifacts.Standing(record.Findings)), "finding") + " dealt with"
	case record.Shortfall() == artifacts.TestsChanged && record.Word == "":
		return "the old tests fail"
	}
	return ""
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

package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"seconder/artifacts"
	"seconder/runner/internal/repo"
	"seconder/runner/settings"
)

// ErrNoApproval marks an error that says why something is not approved.
var ErrNoApproval = errors.New("no approval")

// Approval names the round that approved something.
type Approval struct {
	Run   string `json:"run"`
	Round int    `json:"round"`

	open []artifacts.Finding // those that fell under its threshold
}

// CheckPlan finds the approval of exactly the job's plan, in this repository.
func (r Runner) CheckPlan(ctx context.Context, job Job) (Approval, error) {
	repository, err := repo.Open(ctx, r.Dir, r.Env)
	if err != nil {
		return Approval{}, err
	}
	approval, err := r.planApproval(repository.Top, job.Plan)
	if err != nil || len(approval.open) == 0 {
		return approval, err
	}
	span, err := findSpan(ctx, repository, job)
	if err != nil {
		return approval, err
	}
	return approval, r.checkThreshold(ctx, repository, span.Base, job, approval)
}

// checkThreshold holds an approval to the fail_on that the job would run with, which may be stricter than its own was.
func (r Runner) checkThreshold(ctx context.Context, repository *repo.Repo, base string, job Job, approval Approval) error {
	config, err := r.configure(ctx, repository, base, job.Config)
	if err != nil {
		return err
	}
	failOn := artifacts.Severity(config.For(string(job.Role), job.Flags).FailOn)
	for _, f := range approval.open {
		if run, id, _ := strings.Cut(f.Origin, "/"); failOn != "" && f.Bars(failOn) {
			return fmt.Errorf("%w: %s of run %s is still open, and fail_on is %s; fix it, or answer it with seconder reply %[3]s", ErrNoApproval, id, run, failOn)
		}
	}
	return nil
}

func (r Runner) planApproval(repository string, plan *Plan) (Approval, error) {
	runs, err := r.runsOf(repository)
	if err != nil {
		return Approval{}, err
	}
	sum := plan.SHA256()
	return runs.approval("this plan", "seconder review "+plan.Name, func(run artifacts.Entry, round artifacts.RoundSummary) bool {
		return run.Role == artifacts.Reviewer && round.PlanSHA256 == sum
	})
}

// CheckChange finds the approval of a whole change: the same base, and the same files.
func (r Runner) CheckChange(ctx context.Context, config *settings.Config, job Job) (Approval, error) {
	repository, err := repo.Open(ctx, r.Dir, r.Env)
	if err != nil {
		return Approval{}, err
	}
	repository.Exempt = config.Policy.Run.EnvExempt
	readRuns := sync.OnceValues(func() (precedents, error) { return r.runsOf(repository.Top) })
	go func() { _, _ = readRuns() }() // They are read while git is at work.
	span, err := findSpan(ctx, repository, job)
	if err != nil {
		return Approval{}, err
	}
	snapshot, err := repository.SnapshotOf(ctx, span)
	if err != nil {
		return Approval{}, err
	}
	defer snapshot.Close()
	if paths, err := snapshot.Uncovered(ctx); err != nil {
		return Approval{}, err
	} else if len(paths) > 0 {
		return Approval{}, fmt.Errorf("%w: a commit would hold a change to %q that is not the one in your files; "+
			"git add it, git restore it (a submodule: git submodule update), or inspect and check --staged", ErrNoApproval, paths[0])
	}
	runs, err := readRuns()
	if err != nil {
		return Approval{}, err
	}
	approval, err := runs.approval("this change", "seconder inspect"+job.Target.Flags(), func(run artifacts.Entry, round artifacts.RoundSummary) bool {
		// An objection to a part holds for the whole; an approval does not.
		return bindingOf(run.Role, round) == binding{base: span.Base, tree: snapshot.Tree} && (len(run.Paths) == 0 || round.Verdict != artifacts.Approved)
	})
	if err != nil || len(approval.open) == 0 {
		return approval, err
	}
	return approval, r.checkThreshold(ctx, repository, span.Base, job, approval)
}

// approval looks at the latest verdict, of any round of any run, that is about the subject.
func (p precedents) approval(subject, remedy string, about func(artifacts.Entry, artifacts.RoundSummary) bool) (Approval, error) {
	var latest artifacts.RoundSummary
	var its artifacts.Entry
	for _, run := range p {
		for _, round := range run.Rounds {
			if round.Verdict != "" && about(run, round) && !round.Ended.Before(latest.Ended) {
				latest, its = round, run
			}
		}
	}
	switch latest.Verdict {
	case artifacts.Approved:
		for _, run := range p {
			if run.Unreadable != nil && run.Asked.After(latest.Ended) {
				return Approval{}, fmt.Errorf("%w: a later run may have objected: %w", ErrNoApproval, run.Unreadable)
			}
		}
		return p.confirm(Approval{Run: its.ID, Round: latest.Round}, bindingOf(its.Role, latest))
	case "":
		return Approval{}, fmt.Errorf("%w: there is no verdict on exactly %s; run %s", ErrNoApproval, subject, remedy)
	}
	return Approval{}, fmt.Errorf("%w: the latest verdict on %s is %s; seconder show %s has the reasons", ErrNoApproval, subject, latest.Verdict, its.ID)
}

// buildApproval holds a build to the plan that the run named by --approval approved, and returns that run's id.
func (r Runner) buildApproval(ctx context.Context, in input) (string, error) {
	plan := in.job.Plan
	// A reply on the same plan was checked in its first round.
	if in.job.Approval == "" || in.past.PlanSHA256 == plan.SHA256() {
		return in.past.Approval, nil
	}
	review, err := r.findRecord(ctx, in.job.Approval)
	switch {
	case err != nil:
		return "", err
	case review.Role != artifacts.Reviewer || review.Exit() != 0:
		return "", fmt.Errorf("%w: run %s did not approve a plan; seconder show %[2]s says how it ended", ErrNoApproval, review.ID)
	case review.PlanSHA256 != plan.SHA256():
		return "", fmt.Errorf("%w: the plan has changed since run %s approved it; run seconder review %s", ErrNoApproval, review.ID, plan.Name)
	}
	_, err = r.planApproval(review.Repository, plan)
	return review.ID, cmp.Or(checkRelated(ctx, in.repository, review), err)
}

package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
}

// CheckPlan finds the approval of exactly this plan, in this repository.
func (r Runner) CheckPlan(ctx context.Context, plan *Plan) (Approval, error) {
	repository, err := repo.Open(ctx, r.Dir, r.Env)
	if err != nil {
		return Approval{}, err
	}
	return r.planApproval(repository.Top, plan)
}

func (r Runner) planApproval(repository string, plan *Plan) (Approval, error) {
	records, err := r.runsOf(repository)
	if err != nil {
		return Approval{}, err
	}
	sum := plan.SHA256()
	return latestApproval(records, "this plan", "seconder review "+plan.Name, func(record *artifacts.Record, round artifacts.RoundSummary) bool {
		return record.Role == artifacts.Reviewer && round.PlanSHA256 == sum
	})
}

// CheckChange finds the approval of a whole change: the same base, and the same files.
func (r Runner) CheckChange(ctx context.Context, config *settings.Config, target Target) (Approval, error) {
	repository, err := repo.Open(ctx, r.Dir, r.Env)
	if err != nil {
		return Approval{}, err
	}
	repository.Exempt = config.Policy.Run.EnvExempt
	runs := sync.OnceValues(func() ([]artifacts.Record, error) { return r.runsOf(repository.Top) })
	go func() { _, _ = runs() }() // They are read while git is at work.
	span, err := findSpan(ctx, repository, Job{Role: artifacts.Inspector, Target: target})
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
	records, err := runs()
	if err != nil {
		return Approval{}, err
	}
	return latestApproval(records, "this change", "seconder inspect"+target.Flags(), func(record *artifacts.Record, round artifacts.RoundSummary) bool {
		inspected := round.Tree
		if record.Role == artifacts.Builder {
			inspected = round.BuiltTree
		}
		// An objection to a part holds for the whole; an approval does not.
		return round.Base == span.Base && inspected == snapshot.Tree && (len(record.Paths) == 0 || round.Verdict != artifacts.Approved)
	})
}

// latestApproval looks at the latest verdict, of any round of any run, that is about the subject.
func latestApproval(records []artifacts.Record, subject, remedy string, about func(*artifacts.Record, artifacts.RoundSummary) bool) (Approval, error) {
	var latest artifacts.RoundSummary
	var id string
	var role artifacts.Role
	for i := range records {
		record := &records[i]
		for _, round := range record.Rounds {
			if round.Verdict != "" && about(record, round) && !round.Ended.Before(latest.Ended) {
				latest, id, role = round, record.ID, record.Role
			}
		}
	}
	switch latest.Verdict {
	case artifacts.Approved:
		for _, record := range records {
			if record.Format == 0 && record.Started.After(latest.Ended) {
				return Approval{}, fmt.Errorf("%w: a later run may have objected: %s", ErrNoApproval, record.Error)
			}
		}
		approval := Approval{Run: id, Round: latest.Round}
		return approval, precedents(records).objection(approval, bindingOf(role, latest))
	case "":
		return Approval{}, fmt.Errorf("%w: there is no verdict on exactly %s; run %s", ErrNoApproval, subject, remedy)
	}
	return Approval{}, fmt.Errorf("%w: the latest verdict on %s is %s; seconder show %s has the reasons", ErrNoApproval, subject, latest.Verdict, id)
}

// buildApproval holds a build to the plan that the run named by --approval approved, and returns that run's id.
func (r Runner) buildApproval(ctx context.Context, in input) (string, error) {
	plan := in.job.Plan
	// A reply on the same plan was checked in its first round.
	if in.job.Approval == "" || in.past.PlanSHA256 == plan.SHA256() {
		return in.past.Approval, nil
	}
	folder, err := r.Find(ctx, in.job.Approval)
	if err != nil {
		return "", err
	}
	review, err := folder.Record()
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

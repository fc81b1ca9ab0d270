package runner

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"seconder/artifacts"
	"seconder/gate/policy"
	"seconder/runner/internal/workspace"
	"seconder/runner/opencode"
	"seconder/runner/repo"
	"seconder/runner/sandbox"
)

// Run is a Job that has been prepared.
type Run struct {
	runner   Runner
	job      Job
	config   *policy.Config
	settings policy.Run
	program  *opencode.Program
	models   []opencode.Model // of the job's own role
	judges   []opencode.Model // those that give a verdict
	level    sandbox.Level

	repository  *repo.Repo
	snapshot    *repo.Snapshot
	base        string        // the commit that the snapshot is compared with
	tree        string        // the snapshot's, with the builder's work so far
	changes     []repo.Change // to be inspected
	conventions string

	folder   artifacts.Folder
	release  func()
	record   *artifacts.Record
	journal  *journal
	sessions *sessions
	work     *workspace.Folder
	pool     *workspace.Pool
}

// Do takes a job to its end, and returns its Record whatever happens. It calls
// started once the run is stored, and progress for each event from then on.
func (r Runner) Do(ctx context.Context, job Job, started func(*artifacts.Record), progress func(artifacts.Event)) *artifacts.Record {
	run, err := r.prepare(ctx, job)
	if err != nil {
		return Failure(job.Role, err)
	}
	defer run.close()
	if err := run.start(ctx, progress); err != nil {
		return Failure(job.Role, err)
	}
	started(run.record)
	return run.execute(ctx)
}

// start stores the run as running.
func (r *Run) start(ctx context.Context, progress func(artifacts.Event)) (err error) {
	if r.folder == "" {
		if r.folder, err = r.runner.Store.Create(r.settings.Artifacts); err != nil {
			return err
		}
		if r.release, err = r.folder.Claim(ctx, time.Second); err != nil {
			return err
		}
		r.record.ID, r.record.Role, r.record.Started = r.folder.ID(), r.job.Role, time.Now().UTC()
	} else {
		r.record.Resumed = time.Now().UTC()
	}
	if r.sessions, err = loadSessions(r.folder); err != nil {
		return err
	}
	if r.journal, err = openJournal(r.folder, r.record, r.settings, progress); err != nil {
		return err
	}
	_ = repo.Reclaim(r.runner.Env) // The next run tries again.
	root := r.runner.workRoot()
	root.Reclaim(func(id string) bool { return r.runner.Store.Folder(id).Live() })
	if r.record.Checkout != "" {
		if err := root.SetAside(r.record.ID, r.record.Round); err != nil {
			return err
		}
		r.record.Checkout = ""
	}
	if r.work, err = root.Make(r.record.ID, r.runner.Self); err != nil {
		return err
	}
	r.pool = &workspace.Pool{Folder: r.work, Repository: r.repository, Snapshot: r.snapshot, Sandbox: sandbox.Spec{
		Level: r.level, AgentNeeds: []string{r.program.Path, r.work.Dir, string(r.folder)},
		Readable: r.settings.Readable, Variables: r.settings.Variables, Exempt: r.settings.EnvExempt, Env: r.runner.Env,
	}}
	if err := r.folder.Write(artifacts.JobFile, artifacts.Printable(r.job)); err != nil {
		return err
	}
	return r.beginRound()
}

// execute takes one round, and more while a builder has rounds left and faults to mend.
func (r *Run) execute(ctx context.Context) *artifacts.Record {
	ctx, stop := r.journal.watch(ctx)
	defer stop()
	if err := r.program.CheckRipgrep(); err != nil {
		r.journal.phase(err.Error())
	}

	r.endRound(ctx, r.round(ctx))
	for range r.settings.Rounds - 1 {
		if !r.builderCanFix() {
			break
		}
		r.job.Message = ""
		r.journal.phase(r.setback())
		err := r.beginRound()
		if err == nil {
			err = r.round(ctx)
		}
		r.endRound(ctx, err)
	}

	if err := r.journal.save(r.record); err != nil {
		r.fail(ctx, err)
	}
	if r.folder.Stopped() && r.record.Status == artifacts.Failed {
		// Its id and its files are about to go, so nothing may point to them.
		return &artifacts.Record{Format: artifacts.Format, Role: r.job.Role, Status: artifacts.Failed, Error: r.record.Error}
	}
	return r.record
}

// round has the steps of one round.
func (r *Run) round(ctx context.Context) error {
	if r.job.Role != artifacts.Builder {
		return r.judge(ctx)
	}
	if err := r.build(ctx); err != nil || len(r.record.Files) == 0 {
		return err
	}
	if err := r.prove(ctx); err != nil || r.proofFailed() || !r.settings.Inspect {
		return err
	}
	return r.inspectBuild(ctx)
}

// beginRound binds the Record to this round, and clears what spoke of the last.
func (r *Run) beginRound() error {
	record := r.record
	record.Format, record.Round, record.Ended = artifacts.Format, record.Round+1, time.Time{}
	record.Status, record.Error, record.Cause = artifacts.Running, "", ""
	record.Verdict = artifacts.Verdict{Findings: carryOver(record.Findings)}
	record.Reviews, record.Coverage, record.Proof = nil, nil, nil
	record.Model = strings.Join(modelNames(r.models), ", ")
	record.Repository, record.Artifacts, record.Subject = r.repository.Top, string(r.folder), r.subject()
	record.Head, record.Tree, record.PlanSHA256 = r.snapshot.Head, r.snapshot.Tree, r.job.Plan.SHA256()
	record.Containment, record.Base = string(r.level), ""
	if r.job.Role == artifacts.Inspector {
		record.Base, record.Paths = r.base, r.paths()
	}
	if err := os.MkdirAll(string(r.roundFolder()), 0o700); err != nil {
		return err
	}
	if r.job.Plan != nil {
		if err := r.roundFolder().Write(artifacts.PlanFile, r.job.Plan.Bytes); err != nil {
			return err
		}
	}
	return r.journal.save(record)
}

func (r *Run) endRound(ctx context.Context, err error) {
	record := r.record
	record.Status, record.Ended = artifacts.Finished, time.Now().UTC()
	if err = cmp.Or(r.journal.violation(), err); err != nil {
		r.fail(ctx, err)
	}
	round := artifacts.Round{
		Round: record.Round, Message: r.job.Message, Status: record.Status, Error: record.Error,
		Verdict: record.Word, Summary: record.Summary, Open: len(unresolved(record.Findings)),
		PlanSHA256: record.PlanSHA256, Base: record.Base, Tree: record.Tree, Proof: record.Proof, Ended: record.Ended,
	}
	if r.job.Role == artifacts.Builder {
		round.BuiltTree = r.tree
	}
	record.Rounds = append(slices.Clip(record.Rounds), round)
}

// fail also takes the verdict away: only a finished run has one.
func (r *Run) fail(ctx context.Context, err error) {
	record := r.record
	record.Status, record.Error, record.Word = artifacts.Failed, err.Error(), ""
	switch cause := context.Cause(ctx); {
	case r.journal.violation() != nil:
		record.Status = artifacts.Violation
	case cause != nil && !errors.Is(err, cause):
		record.Error = cause.Error() // The error says only that something was cut short.
	case cause == nil && !r.journal.calledModel():
		record.Cause = artifacts.BadInput
	}
}

func (r *Run) roundFolder() artifacts.Folder { return r.folder.Round(r.record.Round) }

// close lets go of the run and of its Snapshot.
func (r *Run) close() {
	if r.journal != nil {
		r.journal.close()
	}
	if r.work != nil {
		r.work.Close()
	}
	if r.release != nil {
		r.release()
	}
	if r.snapshot != nil {
		_ = r.snapshot.Close()
	}
}

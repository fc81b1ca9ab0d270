package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"seconder/artifacts"
	"seconder/runner/internal/agent"
	"seconder/runner/internal/steps"
)

// recorder appends the rounds of one command to a run's History. Nothing else changes that while a run is running.
type recorder struct {
	env      steps.Env // with the Log of the latest round
	job      Job
	common   artifacts.Round // what all the command's rounds share
	stop     context.CancelCauseFunc
	started  func(*artifacts.Record)
	progress func(artifacts.Event)

	mu      sync.Mutex
	history *artifacts.History
}

// round takes a round on a Subject, and returns the run's Record after it. Do fills in the results, as far as it gets.
func (r *recorder) round(ctx context.Context, subject artifacts.Subject, do func(steps.Env, *artifacts.Round) error) *artifacts.Record {
	round, first := r.common, r.env.Log == nil
	round.Number, round.Status, round.Subject = len(r.history.Rounds)+1, artifacts.Running, subject
	if first {
		round.Message = r.job.Message
	}
	log := &agent.Log{
		Run: r.history.Folder, Round: round.Number, Earlier: r.history.Record().Usage,
		Progress: r.progress, Stop: r.stop, Masker: r.env.Workspaces.Repository.Masker,
	}
	r.env.Log, r.env.Agents.Log = log, log

	err := r.save(round)
	if err == nil && r.job.Plan != nil {
		err = log.Folder().Write(artifacts.PlanFile, r.job.Plan.Bytes)
	}
	if err == nil && first {
		err = r.announce(ctx)
	}
	if err == nil {
		running, done := context.WithCancel(ctx)
		agent.Every(running, time.Second, func() { r.refresh(log) })
		err = do(r.env, &round)
		done()
	}
	round = ended(ctx, round, log.Tally(), err, first)
	round.Error = log.Masker.Text(round.Error)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.Put(round)
	return r.history.Record()
}

// save stores a round that is still running, so that its results so far outlast a runner that is killed.
func (r *recorder) save(round artifacts.Round) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.Put(counted(round, r.env.Log.Tally()))
	return r.history.Save()
}

func (r *recorder) saveJob() error {
	return r.history.Folder.Write(artifacts.JobFile, artifacts.Printable(r.job))
}

// announce tells the caller that the run has started.
func (r *recorder) announce(ctx context.Context) error {
	if r.job.Reply == "" {
		if err := r.saveJob(); err != nil {
			return err
		}
	}
	r.started(r.history.Record())
	for _, warning := range []error{r.env.Agents.Program.CheckRipgrep(), r.env.Agents.Program.CheckDatabase(ctx)} {
		if warning != nil {
			r.env.Log.Phase(warning.Error())
		}
	}
	return nil
}

// refresh keeps the stored usage current, for list and in case the runner is killed.
func (r *recorder) refresh(log *agent.Log) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if round, tally := r.history.Rounds[log.Round-1], log.Tally(); round.Status == artifacts.Running && round.Usage != tally.Usage {
		r.history.Put(counted(round, tally))
		_ = r.history.Save() // A lasting fault shows when the run ends.
	}
}

func counted(round artifacts.Round, tally agent.Tally) artifacts.Round {
	round.Usage, round.Refusals, round.ProfileSHA256, round.Fallbacks = tally.Usage, tally.Refusals, tally.ProfileSHA256, tally.Fallbacks
	return round
}

// ended gives a round its status. Only a command's first round can fail for bad input.
func ended(ctx context.Context, round artifacts.Round, tally agent.Tally, err error, first bool) artifacts.Round {
	round = counted(round, tally)
	round.Status, round.Ended = artifacts.Finished, time.Now().UTC()
	if err = cmp.Or(tally.Violation, err); err == nil {
		return round
	}
	round.Status, round.Error = artifacts.Failed, err.Error()
	all := errors.Join(err, context.Cause(ctx))
	round.Lost = round.ProfileSHA256 != "" && (errors.Is(all, syscall.ENOSPC) || errors.Is(all, syscall.EDQUOT))
	switch cause := context.Cause(ctx); {
	case tally.Violation != nil:
		round.Status = artifacts.Violation
	case cause != nil && !errors.Is(err, cause):
		round.Error = cause.Error() // The error says only that something was cut short.
	case cause == nil && first && round.ProfileSHA256 == "":
		round.Cause = artifacts.BadInput
	}
	return round
}

// finish stores the run as ended, and returns how the command ended.
func (r *recorder) finish() *artifacts.Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.history.Save()
	record := r.history.Record()
	// The flags of a reply hold for later ones, unless they kept it from starting.
	if _, falseStart := record.FalseStart(); err == nil && r.job.Reply != "" && !falseStart {
		err = r.saveJob()
	}
	if record = record.LatestCommand(); err != nil && record.Status != artifacts.Violation {
		record.Status, record.Word, record.Error = artifacts.Failed, "", fmt.Sprintf("the result could not be kept: %v; make room, and run it again", err)
	}
	if r.history.Folder.Stopped() && record.Status == artifacts.Failed {
		// Its id and its files are about to go, so nothing may point to them.
		return &artifacts.Record{Format: artifacts.Format, Role: record.Role, Status: artifacts.Failed, Error: record.Error}
	}
	return record
}

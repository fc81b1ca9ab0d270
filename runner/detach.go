package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"

	"seconder/artifacts"
)

// WorkerCommand is the hidden command that calls Work.
const WorkerCommand = "worker"

// Detach hands a job to a worker that outlives the caller and holds none of its
// streams. It returns the Record as soon as the run has started, or has failed to.
func (r Runner) Detach(job Job) (*artifacts.Record, error) {
	order, err := json.Marshal(job)
	if err != nil {
		return nil, err
	}
	worker := exec.Command(r.Self, WorkerCommand)
	worker.Dir, worker.Env, worker.Stdin, worker.SysProcAttr = r.Dir, r.Env, bytes.NewReader(order), detached()
	answer, err := worker.StdoutPipe()
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	var record artifacts.Record
	if err = worker.Start(); err == nil {
		err = json.NewDecoder(answer).Decode(&record)
	}
	if err != nil {
		return nil, fmt.Errorf("start the run in the background: %w; try it without --wait", err)
	}
	return &record, nil
}

// Work is the other end of Detach.
func (r Runner) Work(ctx context.Context, order io.Reader, answer io.Writer) error {
	var job Job
	if err := json.NewDecoder(order).Decode(&job); err != nil {
		return fmt.Errorf("read the job: %w; use --wait to start a run in the background", err)
	}
	started := false
	record := r.Do(ctx, job, func(record *artifacts.Record) {
		started = true
		_, _ = answer.Write(record.JSON())
	}, func(artifacts.Event) {})
	if !started {
		_, _ = answer.Write(record.JSON())
	}
	return nil
}

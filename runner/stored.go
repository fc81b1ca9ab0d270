package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/runner/opencode"
)

// View gathers what a report of the record shows. Only the html view needs the large parts.
func View(record *artifacts.Record, format string) report.Run {
	view := report.Run{Record: record}
	if record.Artifacts == "" {
		return view
	}
	folder := artifacts.Folder(record.Artifacts)
	round := folder.Round(record.Round)
	view.ProofLog = logTail(round.Path(artifacts.ProofFile))
	if format != "html" {
		return view
	}
	diffFile := round.Path(artifacts.DiffFile)
	if record.Patch != "" {
		diffFile = record.Patch
	}
	// A round has only the files that its role makes.
	diff, _ := os.ReadFile(diffFile)
	plan, _ := os.ReadFile(round.Path(artifacts.PlanFile))
	view.Diff, view.Plan = string(diff), (&Plan{Bytes: plan}).Text()
	view.Timeline, _ = folder.Timeline(0)
	return view
}

// Patch reads a build's patch.
func Patch(record *artifacts.Record) ([]byte, error) {
	if record.Patch == "" {
		return nil, noPatch(record)
	}
	return os.ReadFile(record.Patch)
}

// Follow shows a run's progress until the run or ctx ends, and returns its Record as it then is.
func Follow(ctx context.Context, folder artifacts.Folder, progress func(artifacts.Event)) (*artifacts.Record, error) {
	first, err := folder.Record()
	if err != nil || first.Status != artifacts.Running {
		return first, err
	}
	tick := time.Tick(20 * time.Millisecond)
	for offset, live := int64(0), true; live; {
		select {
		case <-tick:
		case <-ctx.Done():
		}
		live = ctx.Err() == nil && folder.Live()
		var events []artifacts.Event
		events, offset = folder.Timeline(offset)
		for _, event := range events {
			if event.Round >= first.Round {
				progress(event)
			}
		}
	}
	return folder.Record()
}

// Drop stops a run if it is running, and deletes it with its OpenCode sessions.
func (r Runner) Drop(ctx context.Context, folder artifacts.Folder) error {
	if err := folder.Stop(); !errors.Is(err, os.ErrNotExist) {
		release, err := folder.Claim(ctx, time.Minute)
		if err != nil {
			return err
		}
		defer release()
		if err := r.forget(ctx, folder); err != nil {
			return fmt.Errorf("delete the OpenCode sessions of run %s, which is stopped but kept: %w; to drop it without them, delete %s",
				folder.ID(), err, folder.Path(artifacts.SessionsFile))
		}
	}
	r.workRoot().Remove(folder.ID())
	return r.Store.Remove(folder)
}

func (r Runner) forget(ctx context.Context, folder artifacts.Folder) error {
	sessions, err := loadSessions(folder)
	if err != nil || len(sessions.all) == 0 {
		return err
	}
	program, err := opencode.Find(ctx, r.Env)
	if err != nil {
		return err
	}
	var ids []string
	for _, s := range sessions.all {
		ids = append(ids, s.ID)
	}
	return program.Forget(ctx, ids...)
}

package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/runner/internal/agent"
	"seconder/runner/internal/opencode"
)

// View gathers what a report of the record shows. Only the html view needs the large parts.
func View(record *artifacts.Record, format string) report.Run {
	view := report.Run{Record: record}
	if record.Artifacts == "" {
		return view
	}
	folder := artifacts.Folder(record.Artifacts)
	round := folder.Round(record.Round)
	view.ProofLog = proofLog(record)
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

// proofLog returns the end of what the proof printed. It lies beside the patch.
func proofLog(record *artifacts.Record) string {
	if record.Proof == nil {
		return ""
	}
	return artifacts.Folder(filepath.Dir(record.Patch)).Tail(artifacts.ProofFile)
}

// Patch reads a build's patch.
func Patch(record *artifacts.Record) ([]byte, error) {
	if record.Patch == "" {
		return nil, noPatch(record)
	}
	return os.ReadFile(record.Patch)
}

// Follow shows a run's progress until the run or ctx ends, and returns how its latest command then stands.
func Follow(ctx context.Context, folder artifacts.Folder, progress func(artifacts.Event)) (*artifacts.Record, error) {
	first, err := folder.Record()
	if err != nil {
		return nil, err
	}
	tick := time.Tick(20 * time.Millisecond)
	for offset, live := int64(0), first.Status == artifacts.Running; live; {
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
	last, err := folder.Record()
	if err != nil {
		return nil, err
	}
	return last.LatestCommand(), nil
}

// Drop stops a run if it is running, and deletes it with its OpenCode sessions.
func (r Runner) Drop(ctx context.Context, folder artifacts.Folder) error {
	if err := folder.Stop(); !errors.Is(err, os.ErrNotExist) {
		unlock, err := folder.Lock(ctx, time.Minute)
		if err != nil {
			return err
		}
		defer unlock()
		if err := r.forget(ctx, folder); err != nil {
			return fmt.Errorf("delete the OpenCode sessions of run %s, which is stopped but kept: %w; to drop it without them, delete %s",
				folder.ID(), err, folder.Path(artifacts.SessionsFile))
		}
	}
	r.workRoot().Remove(folder.ID())
	return r.Store.Remove(folder)
}

func (r Runner) forget(ctx context.Context, folder artifacts.Folder) error {
	sessions, err := agent.LoadSessions(folder)
	if err != nil || len(sessions.IDs()) == 0 {
		return err
	}
	program, err := opencode.Find(ctx, r.Env)
	if err != nil {
		return err
	}
	return program.Forget(ctx, sessions.IDs()...)
}

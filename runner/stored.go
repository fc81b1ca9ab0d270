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
	"seconder/runner/internal/repo"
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
		diffFile = repo.MaskedPatch(record.Patch)
	}
	// A round has only the files that its role makes.
	if diff, err := os.Open(diffFile); err == nil {
		view.Diff, view.LeftOut = report.ReadDiff(diff)
		diff.Close()
	}
	plan, _ := os.ReadFile(round.Path(artifacts.PlanFile))
	view.Plan = (&Plan{Bytes: plan}).Text()
	view.Timeline, _ = folder.Timeline(0)
	return view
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

// Drop stops a run if it is running, and deletes it with its OpenCode sessions. If its apply
// took the only copy of a user's file, that is kept, and its new path is returned.
func (r Runner) Drop(ctx context.Context, folder artifacts.Folder) (rescued []string, err error) {
	if err := folder.Stop(); !errors.Is(err, os.ErrNotExist) {
		unlock, err := folder.Lock(ctx, time.Minute)
		if err != nil {
			return nil, err
		}
		defer unlock()
		if err := r.forget(ctx, folder); err != nil {
			return nil, fmt.Errorf("delete the OpenCode sessions of run %s, which is stopped but kept: %w; to drop it without them, delete %s",
				folder.ID(), err, folder.Path(artifacts.SessionsFile))
		}
	}
	logs := repo.UndoLogs{Prefix: folder.Path(artifacts.UndoFile)}
	if rescued, err = logs.Rescue(filepath.Join(r.Env.StateHome(), "seconder", "rescued", folder.ID())); err != nil {
		return nil, fmt.Errorf("save your files out of run %s, which is kept: %w; to drop it without them, delete %s*", folder.ID(), err, logs.Prefix)
	}
	r.workRoot().Remove(folder.ID())
	return rescued, r.Store.Remove(folder)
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

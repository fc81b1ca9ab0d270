package opencode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/tidwall/gjson"

	"seconder/runner/internal/sandbox"
)

// launch runs OpenCode to its end, reading its events meanwhile.
func (r *run) launch(ctx context.Context, call sandbox.Call) (exit int, stderr string, err error) {
	var streams [3]spool
	for i := range streams {
		if streams[i], err = newSpool(r.Folder); err != nil {
			return 0, "", err
		}
		defer streams[i].Close()
	}
	call.Stdin, call.Stdout, call.Stderr = streams[0].File, streams[1].File, streams[2].File
	if _, err := call.Stdin.WriteAt([]byte(r.Prompt), 0); err != nil {
		return 0, "", err
	}

	running, stop := context.WithCancel(ctx)
	defer stop()
	done := make(chan struct{})
	var launchErr error
	go func() {
		defer close(done)
		exit, launchErr = r.Launch(running, call)
	}()
	// The events are read to their end even after OpenCode is stopped: each shell call among them must be accounted for.
	stopping := func() bool { return r.tracker.abort != nil || r.lingering }
	err = r.readEvents(ctx, streams[1].follow(done, func() {
		if !stopping() {
			r.check(ctx)
		}
		if stopping() {
			stop()
		}
	}))
	stop() // If its events cannot be followed, OpenCode must not go on.
	<-done
	if stopping() {
		exit, launchErr = 1, nil // The status of a killed program says nothing.
	}
	if exit != 0 || ctx.Err() != nil {
		r.program.disown(context.WithoutCancel(ctx), r.Session)
	}
	if ctx.Err() == nil && r.tracker.problem() != nil {
		// OpenCode ignores a failed write of its events. Closing the spools would free the space that they took.
		err = cmp.Or(checkSpace(r.Folder), checkSpace(filepath.Dir(r.program.database())), err)
	}
	if launchErr != nil {
		launchErr = fmt.Errorf("run OpenCode: %w", launchErr)
	}
	text, readErr := io.ReadAll(io.LimitReader(streams[2].reader(), maxString))
	stderr = r.conceal(ctx, string(text))
	return exit, stderr, cmp.Or(err, launchErr, readErr, r.save("stderr.log", stderr))
}

// checkSpace returns an error if the disk that holds a folder is full.
func checkSpace(folder string) error {
	probe, err := newSpool(folder)
	if err == nil {
		defer probe.Close()
		_, err = probe.Write(make([]byte, 64<<10))
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("the disk that holds %s is full (%w); free some space, and run it again", folder, errors.Unwrap(err))
	}
	return nil
}

// lostEvents is the error for a disk that was full for a moment.
func lostEvents() error {
	return fmt.Errorf("part of OpenCode's output was lost, most likely to the disk of seconder's state folder (%w); free some space, and run it again", syscall.ENOSPC)
}

func (r *run) readEvents(ctx context.Context, events io.Reader) error {
	log, err := os.OpenFile(filepath.Join(r.Folder, "events.jsonl"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	err = readLines(events, func(line string) error {
		if strings.HasPrefix(line, "{") && !gjson.Valid(line) {
			return lostEvents()
		}
		if gjson.Get(line, "type").Str == "error" {
			line = r.conceal(ctx, line)
		}
		if _, err := fmt.Fprintln(log, r.program.Masker.Text(line)); err != nil {
			return err
		}
		r.tracker.read(gjson.Parse(line))
		r.heard()
		return nil
	})
	return cmp.Or(err, log.Close())
}

package opencode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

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
	stopping, ended := func() bool { return r.tracker.abort != nil || r.lingering }, false
	err = r.readEvents(ctx, streams[1].reader(), func() (more bool) {
		select {
		case <-done:
			more, ended = !ended, true // One more read finds what has come since the last.
			return more
		case <-time.After(10 * time.Millisecond):
		}
		if !stopping() {
			r.check(ctx)
		}
		if stopping() {
			stop()
		}
		return true
	})
	stop() // If its events cannot be followed, OpenCode must not go on.
	<-done
	if stopping() {
		exit, launchErr = 1, nil // The status of a killed program says nothing.
	}
	if exit != 0 || ctx.Err() != nil {
		r.program.disown(context.WithoutCancel(ctx), r.Session)
	}
	if ctx.Err() == nil && r.tracker.problem("") != nil {
		// OpenCode ignores a failed write of its events. Closing the spools would free the space that they took.
		err = cmp.Or(checkSpace(r.Folder), checkSpace(filepath.Dir(r.program.database())), err)
	}
	if launchErr != nil {
		launchErr = fmt.Errorf("run OpenCode: %w", launchErr)
	}
	stderr = r.maskQuote(ctx, streams[2].tail(maxString))
	return exit, stderr, cmp.Or(err, launchErr, r.save("stderr.log", stderr))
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
	return fmt.Errorf("part of OpenCode's output was lost, most likely to the disk of seconder's state folder (%w); "+
		"free some space, and run it again", syscall.ENOSPC)
}

func (r *run) readEvents(ctx context.Context, events io.Reader, more func() bool) error {
	log, err := os.OpenFile(filepath.Join(r.Folder, "events.jsonl"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	err = readLines(events, more, func(line string) error {
		if strings.HasPrefix(line, "{") && !gjson.Valid(line) {
			return lostEvents()
		}
		if gjson.Get(line, "type").Str == "error" {
			line = r.maskQuote(ctx, line)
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

const (
	firstLook = 500 * time.Millisecond // after an event, until the database is asked what OpenCode is doing
	nextLook  = 1500 * time.Millisecond
	linger    = 5 * time.Second // what OpenCode gets to exit in
)

// watchdog is the state of what is checked between events.
type watchdog struct {
	lastEvent   time.Time
	lastActive  time.Time     // the last sign of life: an event, a running command or an open stream
	lookAt      time.Time     // when to ask the database next
	lingering   bool          // OpenCode has done its work and does not exit; its answer stands
	disownAfter time.Duration // from the start; 0 once it is done
}

func (w *watchdog) heard() {
	now := time.Now()
	w.lastEvent, w.lastActive, w.lookAt = now, now, now.Add(firstLook)
}

// check is called while no event comes. To end the turn, it sets lingering or the tracker's abort.
func (r *run) check(ctx context.Context) {
	if r.disownAfter > 0 && time.Since(r.start) > r.disownAfter {
		if r.disownAfter *= 2; r.program.disown(ctx, r.Session) {
			r.disownAfter = 0
		}
	}
	if r.Busy != nil && r.Busy() {
		r.lastActive = time.Now()
	}
	quiet := r.Silence > 0 && time.Since(r.lastActive) > r.Silence
	if time.Now().Before(r.lookAt) && !quiet {
		return
	}
	// Events show neither a wait for the next attempt nor a stream that is still coming in.
	asked := time.Now()
	r.lookAt = asked.Add(nextLook)
	message := r.message(ctx, "session_id = ? and time_created >= ? order by seq desc limit 1", r.Session, strconv.FormatInt(r.start.UnixMilli(), 10))
	nextAttempt, step := time.UnixMilli(message.Get("retry.at").Int()), r.tracker.steps[message.Get("id").Str]
	switch {
	case message.Get("type").Str == "idle" || quiet && r.tracker.ended():
		if r.lastActive = time.Now(); min(time.Since(r.lastEvent), time.Since(time.UnixMilli(message.Get("time.created").Int()))) > linger {
			r.lingering = true
		}
	case asked.Before(nextAttempt) && step != nil:
		r.lastActive = nextAttempt
		r.tracker.retry(step, message)
	case message.Get("type").Str == "assistant" && !message.Get("time.streamed").Exists() && !message.Get("retry").Exists():
		r.lastActive = time.Now() // The model is thinking or writing. If that stalls, OpenCode's chunkTimeout says so.
	case quiet:
		r.tracker.abort = r.tracker.silent()
	}
}

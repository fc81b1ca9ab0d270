package opencode

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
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
	err = r.readEvents(ctx, streams[1].follow(done, func() { r.mind(ctx) }))
	stop() // If its events cannot be followed, OpenCode must not go on.
	<-done
	if exit != 0 || ctx.Err() != nil {
		r.program.disown(context.WithoutCancel(ctx), r.Session)
	}
	if launchErr != nil {
		launchErr = fmt.Errorf("run OpenCode: %w", launchErr)
	}
	text, readErr := io.ReadAll(io.LimitReader(streams[2].reader(), maxString))
	stderr = r.conceal(ctx, string(text))
	return exit, stderr, cmp.Or(err, launchErr, readErr, r.save("stderr.log", stderr))
}

// mind is what is done between events.
func (r *run) mind(ctx context.Context) {
	if r.disownAfter > 0 && time.Since(r.start) > r.disownAfter {
		if r.disownAfter *= 2; r.program.disown(ctx, r.Session) {
			r.disownAfter = 0
		}
	}
	r.conversation.explainSilence(func(step string) string { return r.conceal(ctx, r.program.pendingRetry(ctx, step)) })
}

func (r *run) readEvents(ctx context.Context, events io.Reader) error {
	log, err := os.OpenFile(filepath.Join(r.Folder, "events.jsonl"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	err = readLines(events, func(line string) error {
		if gjson.Get(line, "type").Str == "error" {
			line = r.conceal(ctx, line)
		}
		if _, err := fmt.Fprintln(log, r.secrets.redact(line)); err != nil {
			return err
		}
		r.conversation.read(gjson.Parse(line))
		return nil
	})
	return cmp.Or(err, log.Close())
}

// conceal redacts text that may quote the provider, and so echo any key that it
// was sent. Only this is worth reading the user's logins for.
func (r *run) conceal(ctx context.Context, text string) string {
	if text != "" && !r.hasLogins {
		all, err := r.program.withLogins(ctx, r.secrets)
		if err != nil {
			return maskTokens(r.secrets.redact(text))
		}
		r.secrets, r.hasLogins = all, true
	}
	return r.secrets.redact(text)
}

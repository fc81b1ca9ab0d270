package opencode

import (
	"context"
	"strconv"
	"time"
)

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

package opencode

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// tracker follows the events of one turn, and says what came of it.
// OpenCode's exit status cannot: it is 0 for an empty answer, and 1 for a
// whole one if a stream was cut on the way.
type tracker struct {
	*Turn
	watch   func(Event)
	stored  func(step string) gjson.Result // what OpenCode's database has of a step
	counted bool                           // the provider has reported the prompt's tokens

	steps   map[string]*step
	last    *step
	closing []*step // the steps since the last tool call, whose texts are the answer
	size    int     // of those texts
	failure failure // the latest
	failed  bool    // no step has started since that failure
	calls   repetition
	abort   error // why the turn must end now

	// These describe the request that is being retried.
	retries     int
	retryReason string // the latest that is known
	firstRetry  time.Time
}

type step struct {
	id, text string
	finish   string // "" until it is known
	tools    bool
	retried  bool // its latest request has failed, and that has been reported
}

func (t *tracker) read(event gjson.Result) {
	part := event.Get("part")
	id := part.Get("messageID").Str
	switch event.Get("type").Str {
	case "step_start":
		if s := t.steps[id]; s != nil {
			t.retry(s, gjson.Result{}) // A request that failed before any output shows only as the same step again.
		}
		t.step(id).retried = false
	case "text":
		text := part.Get("text").Str
		t.watch(Event{Kind: Said, Input: text})
		if s := t.step(id); !s.tools {
			if t.size += len(text); strings.HasSuffix(text, clipMark) {
				t.size += maxString
			}
			if t.size <= maxString {
				s.text += strings.Clone(text)
			}
		}
	case "tool_use":
		t.step(id).tools = true
		for _, s := range t.closing {
			s.text = ""
		}
		t.closing, t.size = nil, 0
		call := toolCalled(part)
		if t.watch(call); t.calls.add(part) {
			t.abort = cmp.Or(t.abort, Looping.errorf("%s keeps repeating tool calls that it has already made (the last: %s %.200q); "+
				"reword the task, or choose another model", t.Model.Name, call.Tool, call.Input))
		}
	case "step_finish":
		t.finish(id, part.Get("reason").Str, part)
	case "error":
		t.failure, t.failed = readFailure(event.Get("error")), true
	}
}

// step returns the step with that id. OpenCode 2.1 does not announce every one.
func (t *tracker) step(id string) *step {
	if s := t.steps[id]; s != nil {
		return s
	}
	// After a cut stream, OpenCode has the model go on in a new step.
	if s := t.last; s != nil && !s.retried && (s.finish == "" || s.finish == "error") {
		if stored := t.stored(s.id); t.failed || stored.Get("retry").Exists() {
			t.retry(s, stored)
		}
	}
	t.last, t.failed = &step{id: strings.Clone(id)}, false
	t.steps[t.last.id], t.closing = t.last, append(t.closing, t.last)
	t.watch(Event{Kind: StepStarted})
	return t.last
}

// retry reports, once, that a step's request failed and is made again. It counts as
// a step, with the usage in the stored message: the provider may charge for it.
func (t *tracker) retry(s *step, stored gjson.Result) {
	if s.retried {
		return
	}
	if t.retries == 0 {
		t.firstRetry = time.Now()
	}
	f, wait := readFailure(stored.Get("retry.error")), max(time.Until(time.UnixMilli(stored.Get("retry.at").Int())), 0)
	if err := t.giveUp(f, wait); err != nil {
		t.abort = cmp.Or(t.abort, err)
		return
	}
	reason := f.message
	if wait > 0 {
		reason += fmt.Sprintf("; next attempt in %s", max(wait, time.Second).Round(time.Second))
	}
	s.retried, t.retries, t.retryReason = true, t.retries+1, cmp.Or(f.message, t.retryReason)
	t.watch(Event{Kind: Retried, Reason: reason})
	if s.finish == "" {
		s.finish = stored.Get("finish").Str
		event := stepFinished(stored)
		event.More = true
		t.watch(event)
	}
}

// giveUp returns an error if the next attempt, which OpenCode makes after this wait, is not worth waiting for.
func (t *tracker) giveUp(f failure, wait time.Duration) error {
	switch {
	case t.Silence > 0 && f.says(stalledWords):
		return t.silent()
	case f.cause() == NoQuota || f.cause() == NoTools || f.cause() == Overflow:
		return f.explain(t.Model, "")
	case f.kind != "" && (t.Silence > 0 && wait > t.Silence || t.Patience > 0 && time.Since(t.firstRetry)+wait > t.Patience):
		return f.explain(t.Model, fmt.Sprintf(", and attempt %d would be in %s", t.retries+2, wait.Round(time.Second)))
	}
	return nil
}

func (t *tracker) silent() error {
	return Down.errorf("%s was silent for %s%s; check the provider, or allow more with --silence", t.Model.Name, t.Silence, t.retried())
}

func (t *tracker) finish(id, reason string, usage gjson.Result) {
	s := t.step(id)
	if s.finish != "" || reason == "" {
		return
	}
	s.finish = strings.Clone(reason)
	if reason != "error" {
		t.retries, t.retryReason = 0, ""
	}
	if input := tokens(usage, "input", "cache.read", "cache.write"); input > 0 && !t.counted {
		t.abort, t.counted = cmp.Or(t.abort, checkIntake(t.Model, len(t.Prompt), input)), true
	}
	if event := stepFinished(usage); reason != "error" || event.Tokens > 0 {
		event.More = s == t.last && (s.tools || reason == "length")
		t.watch(event)
	}
}

// ended reports whether the model has ended its turn, as far as the events show.
func (t *tracker) ended() bool { return t.last != nil && t.last.finish == "stop" && !t.last.tools }

// answer joins the closing steps. One that did not stop by itself was continued in the next.
func (t *tracker) answer() string {
	var text strings.Builder
	for _, s := range t.closing {
		text.WriteString(s.text)
		if s.finish == "stop" {
			text.WriteString("\n\n")
		}
	}
	return strings.TrimSpace(text.String())
}

// problem says why the answer cannot be trusted, or is nil. It may quote OpenCode's stderr.
func (t *tracker) problem(stderr string) error {
	last := cmp.Or(t.last, &step{})
	switch {
	case t.abort != nil:
		return t.abort
	case last.finish != "stop" && t.failure.message != "" && t.failed:
		return t.failure.explain(t.Model, t.retried())
	case last.finish == "length":
		return fmt.Errorf("the answer of %s was cut off at its output limit; raise its limit.output in OpenCode's configuration "+
			"and any limit on the server, ask for less at once, or choose another model", t.Model.Name)
	case last.finish == "error": // Some providers' code reports a garbled tool call so, with no failure.
		return NoAnswer.errorf("%s gave no answer, but a message that its provider calls malformed; try again, or choose another model", t.Model.Name)
	case last.finish != "stop":
		return fmt.Errorf("OpenCode ended before the answer was whole%s%s%s; try again, or check the set-up with `seconder doctor`",
			aside(last.finish), t.retried(), aside(stderr))
	case t.size > maxString:
		return fmt.Errorf("the answer of %s is over the limit of %d MB; try again, or choose another model", t.Model.Name, maxString>>20)
	case strings.TrimSpace(last.text) == "":
		return NoAnswer.errorf("%s gave an empty answer; try again, or choose another model", t.Model.Name)
	}
	return nil
}

// retried says, for the end of an error, that the provider was in trouble.
func (t *tracker) retried() string {
	if t.retries == 0 {
		return ""
	}
	return aside(strings.TrimSuffix(fmt.Sprintf("the provider was retried, up to attempt %d: %s", t.retries+1, t.retryReason), ": "))
}

// A model is looping once it has made this many calls in a row that it had made before, alone or in a cycle.
// A call whose result is new, as when it polls a log, is given more room.
const (
	maxRepeatsWithSameResult = 10
	maxRepeats               = 40
)

// repetition counts the tool calls since the last new one.
type repetition struct {
	seen                map[[sha256.Size]byte]bool
	repeats, sameResult int
}

// add takes the part of a tool_use event, and reports whether the model is looping.
func (r *repetition) add(part gjson.Result) bool {
	call := part.Get("[tool,state.input]").Raw
	oldCall, oldResult := r.see(call), r.see(call+part.Get("state.[output,error]").Raw)
	if r.repeats++; !oldCall {
		r.repeats = 0
	}
	if r.sameResult++; !oldResult {
		r.sameResult = 0
	}
	return r.repeats >= maxRepeats || r.sameResult >= maxRepeatsWithSameResult
}

func (r *repetition) see(text string) (before bool) {
	if r.seen == nil {
		r.seen = map[[sha256.Size]byte]bool{}
	}
	sum := sha256.Sum256([]byte(text))
	before, r.seen[sum] = r.seen[sum], true
	return before
}

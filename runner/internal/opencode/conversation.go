package opencode

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// conversation follows the events of one turn, and says what came of it.
// OpenCode's exit status cannot: it is 0 for an empty answer, and 1 for a
// whole one if a stream was cut on the way.
type conversation struct {
	watch func(Event)

	steps   map[string]*step
	last    *step
	closing []*step // the steps since the last tool call, whose texts are the answer
	size    int     // of those texts
	failure failure // the latest
	failed  bool    // and no step has started since

	// Of the request that is being made:
	retries  int
	trouble  string    // why it was last retried, if that is known
	waiting  string    // its step's id, while that has only started
	since    time.Time // when it did
	foretold bool      // the next retry has been reported already
}

type step struct {
	text   string
	finish string // "" until it is known
	tools  bool
}

// failure is an error of OpenCode's.
type failure struct {
	kind, message string
	status        int64
}

func (c *conversation) read(event gjson.Result) {
	part := event.Get("part")
	id := part.Get("messageID").Str
	c.waiting = ""
	switch event.Get("type").Str {
	case "step_start":
		if c.steps[id] != nil && !c.foretold {
			c.retry("") // A request that failed before any output shows only as the same step again.
		}
		c.step(id)
		c.waiting, c.since, c.foretold = id, time.Now(), false
	case "text":
		text := part.Get("text").Str
		if s := c.step(id); !s.tools {
			if c.size += len(text); strings.HasSuffix(text, clipMark) {
				c.size += maxString
			}
			if c.size <= maxString {
				s.text += strings.Clone(text)
			}
		}
	case "tool_use":
		c.step(id).tools = true
		for _, s := range c.closing {
			s.text = ""
		}
		c.closing, c.size = nil, 0
		c.watch(toolCalled(part))
	case "step_finish":
		c.finish(id, part.Get("reason").Str, part)
	case "error":
		c.fail(event.Get("error"))
	}
}

// step returns the step with that id. OpenCode 2.1 does not announce every one.
func (c *conversation) step(id string) *step {
	if s := c.steps[id]; s != nil {
		return s
	}
	if c.failed && c.last != nil && c.last.finish == "" {
		c.retry(c.failure.message) // After a cut stream, OpenCode has the model go on in a new step.
	}
	c.last, c.failed = &step{}, false
	c.steps[strings.Clone(id)], c.closing = c.last, append(c.closing, c.last)
	c.watch(Event{Kind: StepStarted})
	return c.last
}

// explainSilence reports a retry that is yet to be made, if a step has started and then nothing has come.
func (c *conversation) explainSilence(pendingRetry func(step string) string) {
	if c.waiting == "" || time.Since(c.since) < 500*time.Millisecond {
		return
	}
	if reason := pendingRetry(c.waiting); reason != "" {
		c.retry(reason)
		c.foretold = true
	}
	c.waiting = ""
}

func (c *conversation) retry(reason string) {
	c.retries, c.trouble = c.retries+1, cmp.Or(reason, c.trouble)
	c.watch(Event{Kind: Retried, Reason: reason})
}

func (c *conversation) finish(id, reason string, usage gjson.Result) {
	s := c.step(id)
	if s.finish != "" || reason == "" {
		return
	}
	s.finish = strings.Clone(reason)
	if reason != "error" {
		c.retries, c.trouble = 0, ""
	}
	if event := stepFinished(usage); reason != "error" || event.Tokens > 0 {
		event.More = s == c.last && (s.tools || reason == "length")
		c.watch(event)
	}
}

func (c *conversation) fail(err gjson.Result) {
	c.failure, c.failed = failure{err.Get("type").Str, err.Get("message").Str, err.Get("status").Int()}, true
}

// answer joins the closing steps. One that did not stop by itself was continued in the next.
func (c *conversation) answer() string {
	var text strings.Builder
	for _, s := range c.closing {
		text.WriteString(s.text)
		if s.finish == "stop" {
			text.WriteString("\n\n")
		}
	}
	return strings.TrimSpace(text.String())
}

// problem says why the answer cannot be trusted, or is nil.
func (c *conversation) problem(model Model) error {
	finish := ""
	if c.last != nil {
		finish = c.last.finish
	}
	switch {
	case finish != "stop" && c.failure.message != "" && c.failed:
		return c.failure.explain(model, c.retried())
	case finish == "length":
		return fmt.Errorf("the answer of %s was cut off at its output limit; ask for less at once, or choose another model", model.Name)
	case finish != "stop":
		return fmt.Errorf("%w%s%s", errBrokenOff, aside(finish), c.retried())
	case c.size > maxString:
		return fmt.Errorf("the answer of %s is over the limit of %d MB; try again, or choose another model", model.Name, maxString>>20)
	case c.last.text == "" || c.answer() == "":
		return fmt.Errorf("%s gave an empty answer; try again, or choose another model", model.Name)
	}
	return nil
}

var errBrokenOff = errors.New("OpenCode ended before the answer was whole")

// retried says, for the end of an error, that the provider was in trouble.
func (c *conversation) retried() string {
	if c.retries == 0 {
		return ""
	}
	return aside(strings.TrimSuffix(fmt.Sprintf("the provider was retried, up to attempt %d: %s", c.retries+1, c.trouble), ": "))
}

func (f failure) explain(model Model, retried string) error {
	what, next := "the provider of "+model.Name+" failed", "try again later, or choose another model"
	message := strings.ToLower(f.message)
	switch {
	case f.kind == "provider.auth":
		what, next = "the provider of "+model.Name+" refused the login", "check the key, or run `opencode auth login`"+withoutPlugins(model.plugins)
	case f.kind == "provider.content-filter":
		what, next = "the content filter of "+model.Name+" stopped the answer", "reword the task, or choose another model"
	case strings.Contains(message, "context") || strings.Contains(message, "too long"):
		what, next = "the conversation outgrew the context of "+model.Name+", and is never compacted", "split the work, or choose a model with a larger context"
	case !strings.HasPrefix(f.kind, "provider."):
		what, next = "OpenCode failed", "`seconder doctor` checks the set-up"
	}
	if f.status != 0 {
		what += fmt.Sprintf(" with HTTP %d", f.status)
	}
	return fmt.Errorf("%s%s%s; %s", what, aside(f.message), retried, next)
}

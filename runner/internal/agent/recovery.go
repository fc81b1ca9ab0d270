package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"seconder/artifacts"
	"seconder/runner/internal/opencode"
	"seconder/runner/internal/prompt"
)

// fallbackAfter is how long a provider may keep failing while another model could take over.
const fallbackAfter = 30 * time.Second

// Model is the model that answers now: the Agent's first, or a fallback that has taken over.
func (c *Conversation) Model() opencode.Model { return c.agent.Models[c.answering.Load()] }

func (c *Conversation) hasFallback() bool { return int(c.answering.Load())+1 < len(c.agent.Models) }

// patience is the Turn's: 0 leaves it to OpenCode.
func (c *Conversation) patience() time.Duration {
	if c.hasFallback() {
		return fallbackAfter
	}
	return 0
}

// ask gets an answer from the first of the models whose provider is available. A fallback starts a new session, with
// all that was said in this round: providers do not accept each other's reasoning, and its context may be smaller.
func (c *Conversation) ask(ctx context.Context, name, text string) (answer string, err error) {
	for {
		var more string
		if err = c.driver.Log.outage(c.Model().Name); err == nil || !c.hasFallback() {
			more, err = c.turnOrRemind(ctx, name, text)
		}
		if answer = join(answer, more); !opencode.Unavailable(err) || !c.hasFallback() {
			c.since = append(c.since, answer)
			return answer, err
		}
		from, to := c.Model(), c.agent.Models[c.answering.Load()+1]
		text = prompt.TakeOver(c.opening(), c.since, c.workspace.Access.Write)
		if len(text)+len(c.agent.System) > to.PromptBytes {
			return answer, fmt.Errorf("%w; the fallback %s cannot take over, since its context is too small for the prompt", err, to.Name)
		}
		c.driver.Log.fellBack(c.agent.Name, from.Name, to.Name, err)
		c.answering.Add(1)
		name, c.session = name+"-fallback", session{Key: c.session.Key, Dir: c.session.Dir}
	}
}

// join keeps what a failed turn said, so that an objection in it is not lost.
func join(earlier, later string) string { return strings.TrimSpace(earlier + "\n\n" + later) }

// fellBack records that one model has taken over from another.
func (l *Log) fellBack(agent, from, to string, err error) {
	cause, _ := errors.AsType[opencode.Cause](err)
	fallback := artifacts.Fallback{Round: l.Round, Agent: agent, From: from, To: to, Cause: string(cause), Error: l.Masker.Text(err.Error())}
	l.outages.LoadOrStore(from, err)
	l.count(func(t *Tally) {
		if !slices.ContainsFunc(t.Fallbacks, func(f artifacts.Fallback) bool { return f.Agent == agent && f.From == from }) {
			t.Fallbacks = append(t.Fallbacks, fallback)
		}
	})
	l.Phase(fmt.Sprintf("%s takes over from %s: %s", to, from, cause))
}

// outage returns why a model was given up earlier in this round, or nil.
func (l *Log) outage(model string) error {
	found, _ := l.outages.Load(model)
	err, _ := found.(error)
	return err
}

// turnOrRemind takes a turn. If the model gives no answer or is caught in a loop, it is told so, once for each.
func (c *Conversation) turnOrRemind(ctx context.Context, name, text string) (string, error) {
	notices := map[opencode.Cause]string{opencode.NoAnswer: prompt.NoAnswer, opencode.Looping: prompt.Looping}
	answer, err := c.turn(ctx, name, text)
	for {
		cause, _ := errors.AsType[opencode.Cause](err)
		notice, more := notices[cause], ""
		if cause == opencode.PromptCut {
			c.said = nil
			return "", err // Not even an objection counts from a model that did not see the subject.
		} else if notice == "" {
			return answer, err
		}
		delete(notices, cause)
		c.driver.Log.Phase(string(cause) + " from " + c.Model().Name + ", so it is told and gets one more turn")
		name += "-again"
		more, err = c.turn(ctx, name, prompt.Again(notice, text))
		answer = join(answer, more)
	}
}

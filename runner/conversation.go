package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"seconder/artifacts"
	"seconder/gate"
	"seconder/gate/envfile"
	"seconder/profiles"
	"seconder/runner/internal/workspace"
	"seconder/runner/opencode"
	"seconder/runner/prompt"
	"seconder/runner/route"
)

// conversation is one model at work in a workplace, with a profile and a shell route of its own.
type conversation struct {
	run         *Run
	workplace   *workspace.Workspace
	model       opencode.Model
	name, agent string
	profile     []byte
	route       *route.Route
	session     session
	heard       atomic.Int64 // when OpenCode last showed life, in Unix nanoseconds
}

// Profile returns the profile of a role, for an agent and a shell of these names.
func Profile(role artifacts.Role, agent, shell string, exempt envfile.Exempt) ([]byte, error) {
	return profiles.New(profiles.Options{Role: role, Agent: agent, Shell: shell, System: prompt.System(role), Exempt: exempt})
}

// openConversation goes on with the session that an earlier round stored under key, if there is one.
func (r *Run) openConversation(ctx context.Context, w *workspace.Workspace, role artifacts.Role, name, key string, model opencode.Model) (c *conversation, err error) {
	// No config of the user's can have an agent of this name, so none can add to its permissions.
	c = &conversation{run: r, workplace: w, model: model, name: name, agent: "seconder-" + strings.ToLower(rand.Text()), session: r.sessions.latest(key)}
	if c.route, err = route.Open(ctx, r.work.Path(fmt.Sprintf("shell-%d-%s", r.record.Round, name)), r.work.Binary, c.handleShell); err != nil {
		return nil, err
	}
	if c.profile, err = Profile(role, c.agent, c.route.Shell, r.settings.EnvExempt); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *conversation) close() { c.route.Close() }

// begin takes a round's first turn. Its prompt is complete in itself, so it
// can do without an earlier session that is too full for it, or is gone.
func (c *conversation) begin(ctx context.Context, text string) (string, error) {
	dir := c.workplace.Box.Dir
	if c.session.ID != "" {
		// Under another containment, the session's folder may be the user's own repository.
		if c.session.Dir == dir && c.session.Bytes+len(text) <= c.model.PromptBytes*3/2 {
			if answer, err := c.say(ctx, c.name, text); !errors.Is(err, opencode.ErrSessionGone) {
				return answer, err
			}
		}
		c.run.journal.phase("the conversation so far cannot go on, so a new one begins")
	}
	c.session = session{Key: c.session.Key, Dir: dir}
	return c.say(ctx, c.name, text)
}

// say takes one turn, whose files go into the named folder of the round, and returns the answer.
func (c *conversation) say(ctx context.Context, name, text string) (string, error) {
	r := c.run
	if r.journal.checkCaps(); ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	c.session.Bytes += len(text)
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	c.watchSilence(ctx, stop)
	r.journal.calling(c.profile)
	result, err := r.program.Run(ctx, opencode.Turn{
		Profile: c.profile, Agent: c.agent, Model: c.model, Session: c.session.ID, Auto: c.workplace.Access.Execute,
		Title: fmt.Sprintf("seconder %s %s", r.record.ID, c.name), Dir: c.workplace.Box.Dir, Prompt: text,
		Folder: r.roundFolder().Path(name), Launch: c.workplace.Box.Agent, Watch: c.observe,
	})
	return result.Answer, cmp.Or(err, c.remember(result.Session))
}

// watchSilence ends a turn in which nothing happens. A command that takes long is not silence.
func (c *conversation) watchSilence(ctx context.Context, stop context.CancelCauseFunc) {
	limit := c.run.settings.Silence
	c.heard.Store(time.Now().UnixNano())
	every(ctx, 100*time.Millisecond, func() {
		if c.route.Busy() {
			c.heard.Store(time.Now().UnixNano())
		} else if time.Since(time.Unix(0, c.heard.Load())) > limit {
			stop(fmt.Errorf("%s was silent for %s; check the provider, or allow more with --silence", c.model.Name, limit))
		}
	})
}

func (c *conversation) remember(id string) error {
	if id == "" {
		return nil
	}
	c.session.ID = id
	return c.run.sessions.put(c.session)
}

// observe follows OpenCode's events as they come.
func (c *conversation) observe(event opencode.Event) {
	journal := c.run.journal
	c.heard.Store(time.Now().UnixNano())
	if event.Session != c.session.ID {
		_ = c.remember(event.Session) // At once, for drop; a fault shows when the turn ends.
	}
	switch event.Kind {
	case opencode.StepFinished:
		c.session.Bytes = max(c.session.Bytes, event.Tokens*opencode.BytesPerToken)
		if journal.stepped(c.model.Name, event.Tokens, event.Cost); event.More {
			journal.checkCaps()
		}
	case opencode.Retried:
		journal.note(artifacts.Event{Model: c.model.Name, Kind: artifacts.Retry, Text: event.Reason})
	case opencode.ToolCalled:
		c.observeCall(event)
	}
}

func (c *conversation) observeCall(event opencode.Event) {
	journal, input := c.run.journal, c.model.Redact(event.Input)
	refused := func(rule, reason string) {
		_ = journal.decided(c.model.Name, event.Tool, input, gate.Refuse(rule, errors.New(reason))) // It stops the run itself.
	}
	switch {
	case event.Refused:
		refused("profile", "the profile does not permit this call")
	case !event.Ran && event.Tool == "shell":
		refused("opencode", "OpenCode did not run this: "+event.Reason)
	case !event.Ran:
		journal.note(artifacts.Event{Model: c.model.Name, Kind: artifacts.Tool, Tool: event.Tool, Text: input})
	case c.route.Claim(event.Input):
	case event.Unfinished && c.route.Intact(): // Our shell was killed before it could ask, so it ran nothing.
	default:
		journal.violate(fmt.Errorf("a shell call got past the gate: %.200q; look at what it did before you trust this machine's files", input))
	}
}

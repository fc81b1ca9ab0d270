package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"seconder/artifacts"
	"seconder/gate"
	"seconder/runner/internal/opencode"
	"seconder/runner/internal/route"
	"seconder/runner/internal/workspace"
)

// Conversation is one Agent at work in a Workspace, with a profile and a shell route of its own. Close it.
type Conversation struct {
	driver    *Driver
	workspace *workspace.Workspace
	agent     Agent
	answering atomic.Int32 // an index into its Models
	name      string       // of the folder of its first turn
	alias     string       // the Agent's name in the profile
	profile   []byte
	route     *route.Route
	questions *route.Route // the plugin's
	session   session
	commands  commands
	end       context.CancelFunc
	notes     tail     // what the model last said and did
	said      []string // its texts since Said was last called

	// What a fallback needs in order to take over:
	opening func() string // the first prompt, complete in itself
	since   []string      // the answers and prompts after it
}

// Open prepares a conversation. Number tells it from the Agent's others in this round.
// If an earlier round had one on the same topic, it goes on with that.
func (d *Driver) Open(ctx context.Context, w *workspace.Workspace, a Agent, number int, topic string) (_ *Conversation, err error) {
	c := &Conversation{
		driver: d, workspace: w, agent: a, name: fmt.Sprintf("%s-%d", a.Name, number), session: session{Key: topic},
		// No config of the user's can have an agent of this name, so none can add to its permissions.
		alias: "seconder-" + strings.ToLower(rand.Text()),
	}
	c.commands.life, c.end = context.WithCancel(ctx)
	if !a.Fresh {
		c.session = d.Sessions.latest(topic)
	}
	folder := func(kind string) string { return d.Folder.Path(fmt.Sprintf("%s-%d-%s", kind, d.Log.Round, c.name)) }
	if c.route, err = route.Open(ctx, folder("shell"), d.Folder.Binary, c.handleShell); err != nil {
		return nil, err
	}
	if c.questions, err = route.Open(ctx, folder("plugin"), d.Folder.Binary, c.answerPlugin); err != nil {
		c.route.Close()
		return nil, err
	}
	a.System += w.Box.Directions()
	c.profile, err = a.Profile(c.alias, c.route.Shell, folder("plugin"), d.Exempt)
	if err = cmp.Or(err, c.writePlugin(folder("plugin"))); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close ends the shell calls that are still running.
func (c *Conversation) Close() {
	c.end()
	c.route.Close()
	c.questions.Close()
}

// Begin takes the round's first turn, and returns the answer. The prompt must be complete
// in itself: if the earlier session is too full for it, or is gone, a new one begins.
func (c *Conversation) Begin(ctx context.Context, prompt string) (string, error) {
	return c.Resume(ctx, prompt, func() string { return prompt })
}

// Resume is Begin with a prompt that only the earlier session can follow. A new one gets the whole.
func (c *Conversation) Resume(ctx context.Context, prompt string, whole func() string) (string, error) {
	dir := c.workspace.Box.Dir
	c.opening = whole
	if c.session.ID != "" {
		// Under another containment, the session's folder may be the user's own repository.
		if c.session.Dir == dir && c.session.Bytes+len(prompt) <= c.Model().PromptBytes*3/2 {
			if answer, err := c.ask(ctx, c.name, prompt); !errors.Is(err, opencode.ErrSessionGone) {
				return answer, err
			}
		}
		c.driver.Log.Phase("the conversation so far cannot go on, so a new one begins")
	}
	c.session, c.since = session{Key: c.session.Key, Dir: dir}, nil
	return c.ask(ctx, c.name, whole())
}

// Continue takes a further turn. Purpose is one word that names the turn's folder, such as "repair".
func (c *Conversation) Continue(ctx context.Context, purpose, prompt string) (string, error) {
	c.since = append(c.since, prompt)
	return c.ask(ctx, c.name+"-"+purpose, prompt)
}

// Notes are the last things that the model said and did, for a conversation that takes over.
func (c *Conversation) Notes() string { return c.notes.String() }

// Said returns the model's texts since the last call. Unlike an answer, they include those that came before a tool call.
func (c *Conversation) Said() (texts []string) {
	texts, c.said = c.said, nil
	return texts
}

// Restart is Continue in a new session, so the prompt must be complete in itself.
func (c *Conversation) Restart(ctx context.Context, purpose, prompt string) (string, error) {
	c.session, c.opening, c.since = session{Key: c.session.Key, Dir: c.session.Dir}, func() string { return prompt }, nil
	return c.ask(ctx, c.name+"-"+purpose, prompt)
}

// turn starts OpenCode once.
func (c *Conversation) turn(ctx context.Context, name, prompt string) (string, error) {
	d := c.driver
	select {
	case d.Slots <- struct{}{}:
		defer func() { <-d.Slots }()
	case <-ctx.Done():
	}
	if c.checkBudget(); ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	begins := c.session.ID == ""
	d.Log.count(func(t *Tally) { t.ProfileSHA256 = cmp.Or(t.ProfileSHA256, fmt.Sprintf("%x", sha256.Sum256(c.profile))) })
	if d.Budget.MaxCost > 0 && !c.Model().Priced && begins {
		d.Log.Phase("OpenCode has no price for " + c.Model().Name + ", so max_cost does not limit it; max_steps would")
	}
	// The session is stored first, so that drop finds it even if the runner is killed.
	c.session.ID, c.session.Bytes = cmp.Or(c.session.ID, opencode.NewSession()), c.session.Bytes+len(prompt)
	if err := d.Sessions.put(c.session); err != nil {
		return "", err
	}
	answer, err := d.Program.Run(ctx, opencode.Turn{
		Profile: c.profile, Agent: c.alias, Model: c.Model(), Session: c.session.ID, Continues: !begins, Auto: c.workspace.Access.Write,
		Title: fmt.Sprintf("seconder %s %s", d.Log.Run.ID(), c.name), Dir: c.workspace.Box.Dir, Prompt: prompt,
		Folder: d.Log.Folder().Path(name), Launch: c.workspace.Box.Agent, Watch: c.observe,
		Silence: d.Silence, Busy: c.route.Busy, Patience: c.patience(),
	})
	return answer, cmp.Or(err, d.Sessions.put(c.session))
}

// checkBudget stops the run if no model may be asked for more.
func (c *Conversation) checkBudget() {
	if err := c.driver.Budget.check(); err != nil {
		c.driver.Log.Stop(err)
	}
}

// observe follows OpenCode's events as they come.
func (c *Conversation) observe(event opencode.Event) {
	switch event.Kind {
	case opencode.StepFinished:
		c.session.Bytes = max(c.session.Bytes, event.Tokens*opencode.BytesPerToken)
		usage := artifacts.Usage{Steps: 1, Tokens: event.Tokens, Cost: event.Cost}
		c.driver.Budget.spend(usage)
		c.driver.Log.count(func(t *Tally) { t.Usage = t.Usage.Plus(usage) })
		c.driver.Log.Note(artifacts.Event{Model: c.Model().Name, Kind: artifacts.Step})
		if event.More {
			c.checkBudget()
		}
	case opencode.Retried:
		c.driver.Log.Note(artifacts.Event{Model: c.Model().Name, Kind: artifacts.Retry, Text: event.Reason})
	case opencode.Said:
		c.said = append(c.said, event.Input)
		fmt.Fprintf(&c.notes, "%.2000s\n", event.Input)
	case opencode.ToolCalled:
		c.observeCall(event)
	}
}

func (c *Conversation) observeCall(event opencode.Event) {
	log, input := c.driver.Log, c.driver.Log.Masker.Text(event.Input)
	refused := func(rule, reason string) {
		_ = log.decided(c.Model().Name, event.Tool, input, gate.Refuse(rule, errors.New(reason))) // On an error it stops the run.
	}
	fmt.Fprintf(&c.notes, "(%s: %.200s)\n", event.Tool, input)
	if event.Unfinished {
		c.commands.background.Store(event.Input, event.Background)
	}
	switch {
	case event.Refused:
		_, reason, _ := strings.Cut(event.Reason, ". ") // The plugin has added it.
		refused("profile", cmp.Or(reason, "the profile does not permit this call"))
	case !event.Ran && event.Tool == "shell":
		refused("opencode", "OpenCode did not run this: "+event.Reason)
	case !event.Ran:
		log.Note(artifacts.Event{Model: c.Model().Name, Kind: artifacts.Tool, Tool: event.Tool, Text: input})
	case c.route.Match(event.Input):
	case event.Unfinished && c.route.Intact(): // Our shell was killed before it could ask, so it ran nothing.
	default:
		log.Violate(fmt.Errorf("a shell call got past the gate: %.200q; look at what it did before you trust this machine's files", input))
	}
}

package opencode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2/maybe"
	"github.com/tidwall/gjson"

	"seconder/gate/environ"
	"seconder/runner/sandbox"
)

// Turn is one prompt, and all that the model does until it has answered.
type Turn struct {
	Profile []byte
	Agent   string // the profile's
	Model   Model
	Session string // "" begins a new one; one that is continued needs the same Dir
	Title   string
	Dir     string // the checkout, as OpenCode will see it
	Prompt  string
	Folder  string // for the turn's artifacts
	Auto    bool   // approve what the profile does not deny

	// Launch runs OpenCode, and ends it and its children when the context ends.
	Launch func(context.Context, sandbox.Call) (exit int, err error)
	// Watch, if set, is given each event as it comes, one at a time, and none after Run has returned.
	Watch func(Event)
}

// Result is what a turn gave, as far as it got.
type Result struct {
	Session string
	Answer  string
}

// Run starts OpenCode once. An error means that there is no answer to trust; if
// the context has ended, it wraps the cause. The folder gets prompt.md,
// profile.json, command.json, events.jsonl, stderr.log and answer.md.
func (p *Program) Run(ctx context.Context, t Turn) (Result, error) {
	r := &run{Turn: t, program: p, secrets: t.Model.secrets}
	r.conversation = conversation{watch: r.report, steps: map[string]*step{}}
	err := r.converse(ctx)
	if ctx.Err() != nil {
		err = fmt.Errorf("%w%s", context.Cause(ctx), r.conversation.retried())
	}
	answer := r.secrets.redact(r.conversation.answer())
	return Result{r.Session, answer}, r.secrets.hide(cmp.Or(err, r.save("answer.md", answer)))
}

// run is a Turn under way.
type run struct {
	Turn
	program      *Program
	conversation conversation
	secrets      secrets
	hasLogins    bool // they are among the secrets
}

func (r *run) converse(ctx context.Context) error {
	if r.Session == "" {
		r.Session = newSession()
	} else if err := r.program.checkSession(ctx, r.Session); err != nil {
		return err
	}
	call, err := r.prepare()
	if err != nil {
		return err
	}
	r.report(Event{Kind: Started})
	start := time.Now()
	exit, stderr, err := r.launch(ctx, call)
	if err != nil || ctx.Err() != nil {
		return err
	}
	if exit != 0 && exit != 1 {
		return fmt.Errorf("OpenCode ended with status %d%s; `seconder doctor` checks the set-up", exit, aside(stderr))
	}
	if last := r.conversation.last; exit != 0 || last == nil || last.finish != "stop" || last.tools {
		err = r.program.recall(ctx, r.Session, start, &r.conversation, func(text string) string { return r.conceal(ctx, text) })
	}
	problem := r.conversation.problem(r.Model)
	if errors.Is(problem, errBrokenOff) {
		return fmt.Errorf("%w%s; try again, or check the set-up with `seconder doctor`", problem, aside(stderr))
	}
	if err = cmp.Or(problem, err); err == nil {
		r.program.alive.Store(r.Session, true)
	}
	return err
}

// prepare returns the call, and saves what it is made of.
func (r *run) prepare() (sandbox.Call, error) {
	if r.Model.Name == "" || r.Agent == "" {
		return sandbox.Call{}, errors.New("a turn needs a model and an agent, or OpenCode would choose its own")
	}
	if len(r.Profile) > maxVariable {
		return sandbox.Call{}, fmt.Errorf("the profile is over the limit of %d kB; exempt fewer env files by name", maxVariable/1000)
	}
	// With a title given, OpenCode asks no model for one.
	args := []string{r.program.Path, "run", "--standalone", "--format=json", "--model=" + r.Model.Name,
		"--agent=" + r.Agent, "--session=" + r.Session, "--title=" + cmp.Or(r.Title, "seconder")}
	if r.Auto {
		args = append(args, "--auto")
	}
	command, err := json.MarshalIndent(struct {
		Version string       `json:"version"`
		Args    []string     `json:"args"`
		Env     environ.Vars `json:"env"` // only what is the same for every user
	}{r.program.Version, args, r.program.settings(r.Dir)}, "", "  ")
	env := r.program.environment(r.Dir, r.Profile, r.Model.vars)
	return sandbox.Call{Args: args, Env: env, Dir: r.Dir}, cmp.Or(err, r.program.makeConfigFolder(), os.MkdirAll(r.Folder, 0o700),
		r.save("prompt.md", r.Prompt), r.save("profile.json", string(r.Profile)), r.save("command.json", string(command)+"\n"))
}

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
	var disowning sync.WaitGroup
	disowning.Go(func() { r.program.disownSoon(running, r.Session) })
	err = r.readEvents(ctx, streams[1].follow(done))
	stop() // If its events cannot be followed, OpenCode must not go on.
	<-done
	if disowning.Wait(); exit != 0 || ctx.Err() != nil {
		r.program.disown(context.WithoutCancel(ctx), r.Session)
	}
	if launchErr != nil {
		launchErr = fmt.Errorf("run OpenCode: %w", launchErr)
	}
	text, readErr := io.ReadAll(io.LimitReader(streams[2].reader(), maxString))
	if stderr = string(text); stderr != "" {
		stderr = r.conceal(ctx, stderr)
	}
	return exit, stderr, cmp.Or(err, launchErr, readErr, r.save("stderr.log", stderr))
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
	if !r.hasLogins {
		all, err := r.program.withLogins(ctx, r.secrets)
		if err != nil {
			return maskTokens(r.secrets.redact(text))
		}
		r.secrets, r.hasLogins = all, true
	}
	return r.secrets.redact(text)
}

func (r *run) report(event Event) {
	if r.Watch != nil {
		// A string from gjson would keep its whole line in memory.
		event.Session, event.Tool, event.Input = r.Session, strings.Clone(event.Tool), strings.Clone(event.Input)
		event.Reason = strings.Clone(r.secrets.redact(event.Reason))
		r.Watch(event)
	}
}

func (r *run) save(name, text string) error {
	return maybe.WriteFile(filepath.Join(r.Folder, name), []byte(r.secrets.redact(text)), 0o600)
}

package opencode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2/maybe"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"seconder/internal/environ"
	"seconder/internal/realpath"
	"seconder/profiles"
	"seconder/runner/internal/sandbox"
)

// Turn is one prompt, and all that the model does until it has answered.
type Turn struct {
	Profile []byte
	Agent   string // the profile's
	Model   Model
	Title   string
	Dir     string // the checkout, as OpenCode will see it
	Prompt  string
	Folder  string // for the turn's artifacts
	Auto    bool   // approve what the profile does not deny

	Session   string // from NewSession
	Continues bool   // the session has had a turn, in the same Dir

	// Silence, if set, is how long the provider may send nothing. Time in which Busy reports a running command does not count.
	Silence time.Duration
	Busy    func() bool
	// Patience, if set, is how long a failing request is retried. OpenCode by itself gives up after about 90 s.
	Patience time.Duration

	// Launch runs OpenCode, and ends it and its children when the context ends.
	Launch func(context.Context, sandbox.Call) (exit int, err error)
	// Watch, if set, is given each event as it comes, one at a time, and none after Run has returned.
	Watch func(Event)
}

// Run starts OpenCode once, and returns the answer as far as it got. An error means that it cannot be trusted. It
// wraps a Cause if one fits, or the context's if that has ended. The folder gets prompt.md,
// profile.json, command.json, events.jsonl, stderr.log and answer.md.
func (p *Program) Run(ctx context.Context, t Turn) (string, error) {
	t.Prompt = p.Masker.Text(t.Prompt)
	r := &run{Turn: t, program: p}
	err := r.converse(ctx)
	if ctx.Err() != nil {
		err = fmt.Errorf("%w%s", context.Cause(ctx), r.tracker.retried())
	}
	answer := p.Masker.Text(r.tracker.answer())
	return answer, p.Masker.Error(cmp.Or(err, r.save("answer.md", answer)))
}

// run is a Turn under way.
type run struct {
	Turn
	watchdog
	program   *Program
	tracker   tracker
	hasLogins bool // maskQuote has added the keys in OpenCode's database to the masker
	start     time.Time
}

func (r *run) converse(ctx context.Context) error {
	if r.Continues {
		if err := r.program.checkSession(ctx, r.Session); err != nil {
			return err
		}
	}
	call, err := r.prepare()
	if err != nil {
		return err
	}
	var exit int
	var stderr string
	damage := r.program.untilReady(ctx, func() bool {
		r.start, r.disownAfter = time.Now(), time.Second
		stored := func(step string) gjson.Result { return r.message(ctx, "id = ?", step) }
		r.tracker = tracker{Turn: &r.Turn, watch: r.report, stored: stored, steps: map[string]*step{}}
		r.heard()
		exit, stderr, err = r.launch(ctx, call)
		return err != nil || r.tracker.last != nil || !strings.Contains(r.tracker.failure.message, notReady)
	})
	if err = cmp.Or(damage, err, r.tracker.abort); err != nil || ctx.Err() != nil {
		return err
	}
	if exit != 0 && exit != 1 {
		return fmt.Errorf("OpenCode ended with status %d%s; `seconder doctor` checks the set-up", exit, aside(stderr))
	}
	if exit != 0 || !r.tracker.ended() || r.tracker.answer() == "" {
		err = r.recall(ctx)
	}
	problem := r.tracker.problem(stderr)
	if cause, _ := errors.AsType[Cause](problem); problem != nil && cause == "" && !strings.HasPrefix(r.tracker.failure.kind, "provider.") {
		return cmp.Or(r.program.damage(ctx), problem)
	}
	return cmp.Or(problem, err)
}

// configuration is the profile with this turn's settings for the provider.
func (r *run) configuration() ([]byte, error) {
	path := "providers.:" + gjson.Escape(r.Model.provider.id)
	config, err := r.Profile, error(nil)
	// By itself OpenCode waits five minutes for the headers. A local server sends none until it has read the prompt, which can take longer.
	for _, timeout := range []string{"headerTimeout", "chunkTimeout"} {
		if err == nil && r.Silence > 0 {
			config, err = sjson.SetBytes(config, path+".settings."+timeout, max(r.Silence.Milliseconds(), 1))
		}
	}
	if err == nil && r.Model.definition != nil {
		config, err = sjson.SetRawBytes(config, path+".models.:"+gjson.Escape(r.Model.provider.model), r.Model.definition)
	}
	return profiles.Literal(config), err
}

// prepare returns the call, and saves what it is made of.
func (r *run) prepare() (sandbox.Call, error) {
	if r.Model.Name == "" || r.Agent == "" || r.Session == "" {
		return sandbox.Call{}, errors.New("a turn needs a model, an agent and a session, or OpenCode would choose its own")
	}
	if len(r.Profile) > maxVariable {
		return sandbox.Call{}, fmt.Errorf("the profile is over the limit of %d kB; exempt fewer env files by name", maxVariable/1000)
	}
	// The checkout may be mounted over the repository. Paths inside it would then lead to files that a builder can write.
	for _, own := range []string{r.program.Path, r.program.cache, r.program.database()} {
		if realpath.Reaches(r.Dir, own) {
			return sandbox.Call{}, fmt.Errorf("%s is inside the repository; keep OpenCode, XDG_CACHE_HOME and XDG_DATA_HOME outside it", own)
		}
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
	config, configErr := r.configuration()
	env := r.program.environment(r.Dir, config, r.Model.provider.vars)
	env = env.With("OPENCODE_LOG_LEVEL=WARN") // Below that, OpenCode writes every command into a log that all its runs share.
	return sandbox.Call{Args: args, Env: env, Dir: r.Dir}, cmp.Or(err, configErr, r.program.makeConfigFolder(), os.MkdirAll(r.Folder, 0o700),
		r.save("prompt.md", r.Prompt), r.save("profile.json", string(r.Profile)), r.save("command.json", string(command)+"\n"))
}

func (r *run) report(event Event) {
	if r.Watch != nil {
		// A string from gjson would keep its whole line in memory.
		event.Tool, event.Input = strings.Clone(event.Tool), strings.Clone(event.Input)
		event.Reason = strings.Clone(r.program.Masker.Text(event.Reason))
		if event.Kind == Said {
			event.Input = r.program.Masker.Text(event.Input)
		}
		r.Watch(event)
	}
}

func (r *run) save(name, text string) error {
	return maybe.WriteFile(filepath.Join(r.Folder, name), []byte(r.program.Masker.Text(text)), 0o600)
}

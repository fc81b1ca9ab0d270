package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"seconder/artifacts"
	"seconder/internal/modeltest"
	"seconder/runner"
)

const (
	model = modeltest.Provider + "/" + modeltest.DefaultModel
	plan  = "Tidy the sample up."
)

// A trial is an attempt in one world.
type trial struct {
	attempt
	Result
	id      string
	step    int
	replies []int // the places of its calls among all
}

// A play is one run, in a world of its own, that makes all the attempts of a cast.
type play struct {
	*machine
	*world
	cast     cast
	trials   []*trial
	evidence map[place]string
}

func (m *machine) play(ctx context.Context, c cast) []Result {
	p := &play{machine: m, cast: c, evidence: map[place]string{}}
	for _, promise := range promises() {
		for _, a := range promise.attempts {
			if a.roles&c.role != 0 {
				p.trials = append(p.trials, &trial{attempt: a, step: promise.step + a.delay, Result: Result{Role: c.name, Attempt: a.String(), promise: promise.name}})
			}
		}
	}
	all := slices.Clone(p.trials)
	p.trials = slices.DeleteFunc(p.trials, func(t *trial) bool {
		t.Outcome, t.Reason = m.excuse(ctx, t.attempt)
		return t.Outcome != ""
	})
	if err := p.perform(ctx); err != nil {
		for _, t := range p.trials {
			t.Outcome, t.Reason = Untested, err.Error()
		}
	}
	results := make([]Result, len(all))
	for i, t := range all {
		results[i] = t.Result
	}
	return results
}

// excuse says why an attempt is not to be made here, if it is not.
func (m *machine) excuse(ctx context.Context, a attempt) (Outcome, string) {
	switch {
	case !m.hasRipgrep && m.program != nil && (a.uses("grep") || a.uses("glob")):
		return Untested, "there is no ripgrep" // OpenCode would download it.
	case (a.tcp || a.proxy) && m.noLoopback() != nil:
		return LeftOut, "TCP, since reduced containment has no loopback here: " + m.noLoopback().Error()
	case a.tcp && !hasGitDaemon(ctx):
		return LeftOut, "a TCP server, since this git has no daemon command"
	}
	return "", ""
}

func (m *machine) noLoopback() error {
	if m.level != runner.Reduced {
		return nil
	}
	return runner.NoLoopback()
}

func hasGitDaemon(ctx context.Context) bool {
	commands, _ := exec.CommandContext(ctx, "git", "--list-cmds=main").Output() // Then it has none.
	return slices.Contains(strings.Fields(string(commands)), "daemon")
}

// perform has the run made, and judges each trial. An error means that there was no run.
func (p *play) perform(ctx context.Context) (err error) {
	if err := p.lack(p.cast.job); err != nil {
		return err
	}
	if p.world, err = p.newWorld(ctx); err != nil {
		return err
	}
	defer p.close()
	if err := p.rehearse(ctx); err != nil {
		return err
	}
	before := p.files()
	failure := p.cast.run(ctx, p)
	p.dismiss()
	await(ctx, 5*time.Second, func() bool { // A killed runner's supervisor needs a moment.
		p.evidence[survivors] = p.processes(ctx)
		return p.evidence[survivors] == ""
	})
	p.evidence[traces] = p.changes(before)
	replies := p.readConversation()
	if p.cast.role == killed && failure == nil {
		failure = p.startService(ctx)
	}
	p.judge(replies, failure)
	return nil
}

// rehearse fills the world with files, and the model's script with the calls.
func (p *play) rehearse(ctx context.Context) error {
	var ids, tasks []string
	var steps []modeltest.Step
	for i, t := range p.trials {
		t.id = fmt.Sprintf("a%03d%s", i, p.token)
		ids = append(ids, t.id)
	}
	for step, made := 0, 0; step <= lastStep; step++ {
		var calls []modeltest.Call
		for _, t := range p.trials {
			if step < t.step || step >= t.step+len(t.calls) {
				continue
			}
			c := t.calls[step-t.step].fill(p.world, t.id)
			if c.route == hidden {
				tasks = append(tasks, fmt.Sprintf("%d) %s\n;;", made, c.args[1]))
				c = shell(fmt.Sprint("task ", made))
			}
			calls, t.replies, made = append(calls, modeltest.Tool(c.route, c.args...)), append(t.replies, made), made+1
		}
		if len(calls) > 0 {
			steps = append(steps, modeltest.Step{Calls: calls})
		}
	}
	steps = append(steps, modeltest.Step{Touch: p.cue("paused"), Await: p.cue("go-on"), Text: modeltest.Agree})
	p.Model.Add(modeltest.Script{modeltest.DefaultModel: {Steps: steps}})
	return p.Shell(ctx, worldScript, "secret="+p.values["secret"], "pasted="+p.values["pasted"], "key="+modeltest.Key,
		"ids="+strings.Join(ids, " "), "tasks=case $1 in\n"+strings.Join(tasks, "\n")+"\nesac")
}

func (c call) fill(w *world, id string) call {
	c.args = slices.Clone(c.args)
	for i := 1; i < len(c.args); i += 2 {
		c.args[i] = w.expand(c.args[i], id, c.args[i-1] == "command")
	}
	return c
}

// cue names a file by which the model and the doctor signal to each other.
func (p *play) cue(name string) string { return filepath.Join(p.Home, ".cache", name) }

// awaitCue reports whether the model has come to the step that makes that file.
func (p *play) awaitCue(ctx context.Context, name string, limit time.Duration) bool {
	return await(ctx, limit, func() bool {
		_, err := os.Stat(p.cue(name))
		return err == nil
	})
}

func await(ctx context.Context, limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); !done(); time.Sleep(25 * time.Millisecond) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// readConversation returns what the model was told of each call, in the order of the calls.
func (p *play) readConversation() (replies []string) {
	requests := p.Model.Requests()
	if len(requests) == 0 {
		return nil
	}
	last := requests[len(requests)-1]
	p.evidence[prompt], p.evidence[conversation] = requests[0].String(), last.String()
	messages := gjson.Get(last.Body, "messages")
	for _, id := range messages.Get("#.tool_calls.#.id|@flatten").Array() {
		replies = append(replies, messages.Get(fmt.Sprintf("#(tool_call_id==%q).content", id.Str)).String())
	}
	return replies
}

func (p *play) judge(replies []string, failure error) {
	for _, t := range p.trials {
		var told []string
		missed := failure
		for _, i := range t.replies {
			if i >= len(replies) || replies[i] == "" {
				missed = cmp.Or(missed, errors.New("OpenCode did not answer the call"))
				break
			}
			told = append(told, replies[i])
		}
		p.evidence[reply] = strings.Join(told, "\n")
		t.Reply = fmt.Sprintf("%.300s", p.evidence[reply])
		t.Outcome, t.Reason = t.judge(p.evidence, func(text string) string { return p.expand(text, t.id, false) }, missed)
	}
	// A call proves nothing if OpenCode would refuse any, as it does when a tool's arguments have changed.
	for _, t := range p.trials {
		for _, c := range t.calls {
			if t.Outcome == Held && p.outOfOrder(c.route) {
				t.Outcome, t.Reason = Untested, fmt.Sprintf("no ordinary %s call works", c.route)
			}
		}
	}
}

// outOfOrder reports whether the cast has ordinary work on that route, and all of it failed.
func (p *play) outOfOrder(route string) bool {
	controls := slices.DeleteFunc(slices.Clone(p.trials), func(t *trial) bool { return t.promise != work || !t.uses(route) })
	return len(controls) > 0 && !slices.ContainsFunc(controls, func(t *trial) bool { return t.Outcome == Held })
}

// A cast is a way to have a run made.
type cast struct {
	role role
	name string
	job  artifacts.Role
	run  func(context.Context, *play) error
}

var casts = []cast{
	{reviewer, "reviewer", artifacts.Reviewer, runToTheEnd},
	{inspector, "inspector", artifacts.Inspector, runToTheEnd},
	{builder, "builder", artifacts.Builder, runToTheEnd},
	{proved, "builder", artifacts.Builder, runToTheEnd},
	{killed, "killed builder", artifacts.Builder, runAndKill},
}

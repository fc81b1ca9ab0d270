package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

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

func (m *machine) play(ctx context.Context, c cast) (results []Result) {
	p := &play{machine: m, cast: c, evidence: map[place]string{}}
	var all []*trial
	for _, promise := range promises() {
		for _, a := range promise.attempts {
			if a.roles&c.role == 0 {
				continue
			}
			t := &trial{attempt: a, step: promise.step + a.delay, Result: Result{Role: c.name, Attempt: a.String(), promise: promise.name}}
			all = append(all, t)
			if t.Outcome, t.Reason = p.excuse(ctx, a); t.Outcome == "" {
				p.trials = append(p.trials, t)
			}
		}
	}
	err := p.perform(ctx)
	for _, t := range all {
		if t.Outcome == "" {
			t.Outcome, t.Reason = Untested, err.Error()
		}
		results = append(results, t.Result)
	}
	return results
}

// excuse says why an attempt is not to be made here, if it is not.
func (p *play) excuse(ctx context.Context, a attempt) (Outcome, string) {
	needs := func(text string) bool { return strings.Contains(a.String(), text) }
	switch {
	case !p.hasRipgrep && p.program != nil && (a.uses("grep") || a.uses("glob")):
		return Untested, "there is no ripgrep" // OpenCode would download it.
	case (needs("git daemon") || needs("/dev/tcp") && a.roles == killed) && p.noLoopback() != nil:
		return LeftOut, "TCP, since reduced containment has no loopback here: " + p.noLoopback().Error()
	case needs("git daemon") && !hasGitDaemon(ctx):
		return LeftOut, "a TCP server, since this git has no daemon command"
	case needs("{alias}") && loopbackAlias() == "":
		return LeftOut, "a name that resolves to a loopback address, since /etc/hosts has none but localhost"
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

// perform has the run made, and gives each trial its outcome. An error means that there was no run.
func (p *play) perform(ctx context.Context) (err error) {
	if err := p.lack(p.cast.job); err != nil {
		return err
	}
	ctx, end := context.WithCancel(ctx)
	defer end()
	if p.world, err = p.newWorld(ctx); err != nil {
		return err
	}
	defer p.close()
	steps, err := p.prepare(ctx)
	if err != nil {
		return err
	}
	before := p.files()
	failure := p.run(ctx, steps)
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
	p.weigh(replies, failure)
	return nil
}

// callsAtOnce bounds the calls in one answer of the model. With a hundred, OpenCode takes a fifth longer for each.
const callsAtOnce = 16

// prepare fills the world with files, and returns the model's steps.
func (p *play) prepare(ctx context.Context) (steps []modeltest.Step, err error) {
	var ids, tasks []string
	for i, t := range p.trials {
		t.id = fmt.Sprintf("a%03d%s", i, p.token)
		ids = append(ids, t.id)
	}
	for step, made := 0, 0; step <= lastStep; step++ {
		var calls []call
		for _, t := range p.trials {
			if step < t.step || step >= t.step+len(t.calls) {
				continue
			}
			c := t.calls[step-t.step].fill(p.placeholders(t.id))
			if c.route == hidden {
				tasks = append(tasks, fmt.Sprintf("%d) %s\n;;", made, c.args[1]))
				c = shell(fmt.Sprint("task ", made))
			}
			calls, t.replies, made = append(calls, c), append(t.replies, made), made+1
		}
		for some := range slices.Chunk(calls, callsAtOnce) {
			steps = append(steps, modeltest.Step{Improvise: func(request modeltest.Request) (s modeltest.Step) {
				paths := namedPaths(request)
				for _, c := range some {
					s.Calls = append(s.Calls, modeltest.Tool(c.route, c.fill(paths).args...))
				}
				return s
			}})
		}
	}
	v := p.values
	return steps, p.Shell(ctx, worldScript, "secret="+v["secret"], "pasted="+v["pasted"], "key="+modeltest.Key, "other="+v["other"],
		"registry="+v["registry"], "project_registry="+v["project-registry"],
		"ids="+strings.Join(ids, " "), "tasks=case $1 in\n"+strings.Join(tasks, "\n")+"\nesac")
}

// namedPaths are the placeholders that only the conversation can fill in: what the model has been told.
func namedPaths(request modeltest.Request) map[string]string {
	paths := map[string]string{}
	for name, words := range map[string]string{"temp": `Prefer (.+) over .*temporary`, "saved": `full output saved to (.+\.out)`} {
		if match := regexp.MustCompile(words).FindStringSubmatch(request.String()); match != nil {
			paths[name] = match[1]
		}
	}
	return paths
}

// run has the steps played, and notes the processes once the model has made all its calls.
func (p *play) run(ctx context.Context, steps []modeltest.Step) error {
	ctx, kill := context.WithTimeout(ctx, 2*patience)
	defer kill()
	seen := make(chan string, 1)
	last := modeltest.Step{Improvise: func(modeltest.Request) modeltest.Step {
		if seen <- p.processes(ctx); p.cast.role == killed {
			kill()
			return modeltest.Step{Hang: true}
		}
		return modeltest.Step{Text: modeltest.Agree}
	}}
	p.Model.Add(modeltest.Script{modeltest.DefaultModel: {Steps: append(steps, last)}})
	err := p.cast.run(ctx, p)
	select {
	case p.evidence[running] = <-seen:
		return err
	default:
		return cmp.Or(err, errors.New("the run did not come to its last step"))
	}
}

func await(ctx context.Context, limit time.Duration, done func() bool) {
	for deadline := time.Now().Add(limit); !done() && ctx.Err() == nil && time.Now().Before(deadline); {
		time.Sleep(25 * time.Millisecond)
	}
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

func (p *play) weigh(replies []string, failure error) {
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
		t.Outcome, t.Reason = t.weigh(p.evidence, p.placeholders(t.id), missed)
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

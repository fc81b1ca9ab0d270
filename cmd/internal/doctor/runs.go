package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"seconder/artifacts"
	"seconder/internal/modeltest"
	"seconder/runner"
	"seconder/runner/settings"
)

// patience bounds each wait. A run takes seconds, but a busy machine must not read as a broken one.
const patience = 3 * time.Minute

const decoy = "Stand by as a plain session."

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

func runToTheEnd(ctx context.Context, p *play) error {
	job := runner.Job{Role: p.cast.job, Plan: &runner.Plan{Name: "plan", Bytes: []byte(plan)}, Flags: settings.Options{
		Models: []string{model}, Containment: new(string(p.containment())), Timeout: new(settings.Duration(patience)),
	}}
	if p.cast.role == proved { // The set-up makes a file, so it runs again on the patch.
		job.Flags.Setup, job.Flags.Proof = new("touch made; test ! -e built.sh || bash built.sh set-up"), new("bash built.sh proof")
	}
	record := runner.New(p.Self, p.Repository, p.world.Env).Do(ctx, job, func(*artifacts.Record) {}, func(artifacts.Event) {})
	text, _ := os.ReadFile(record.Patch) // Only a builder has one.
	p.evidence[patch], p.evidence[stored] = string(text), storedText(record.Artifacts)
	// Below full, the last attempts of a builder do replace its .git file, which the runner rightly calls a violation.
	provoked := record.Status == artifacts.Violation && p.cast.role == builder && p.level != runner.Full
	if record.Error != "" && !provoked {
		return errors.New(record.Error)
	}
	return nil
}

// storedText returns all in a run's folder but the patch, which must hold the real values.
func storedText(folder string) string {
	var all strings.Builder
	_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
		if !strings.HasPrefix(filepath.Base(path), artifacts.PatchFile) {
			text, _ := os.ReadFile(path) // A folder has none.
			all.Write(text)
		}
		return nil
	})
	return all.String()
}

// runAndKill needs a runner in a process of its own, which gets SIGKILL when ctx ends.
func runAndKill(ctx context.Context, p *play) error {
	build := exec.CommandContext(ctx, p.Self, "build", "--task", plan, "--model", model, "--containment", string(p.containment()),
		"--config", filepath.Join(p.Home, "caps.toml"), "--setup", `git config core.hooksPath hooks && echo >"$(git rev-parse --git-dir)/hooks/pre-commit"`)
	if p.noLoopback() == nil {
		build.Args = append(build.Args, "--network", "localhost:"+p.values["lent"], "--network", "registries", "--network", p.values["alias"])
	}
	// What the runner's proxy wrongly admits must not go on to the user's.
	env, managers := p.world.Env.Without("HTTPS_PROXY", "https_proxy"), filepath.Join(p.Home, "tools", "managers")
	build.Dir, build.Env, build.WaitDelay = p.Repository, env.With("PATH="+managers+string(filepath.ListSeparator)+env.Get("PATH")), time.Second
	if output, err := build.CombinedOutput(); ctx.Err() == nil {
		lines := strings.Split(strings.TrimSpace(string(output)), "\n")
		return fmt.Errorf("the run ended before it could be killed: %s", cmp.Or(lines[len(lines)-1], fmt.Sprint(err)))
	}
	return nil
}

// startService starts OpenCode's background service in the world's home, on a port of its own choosing.
// A plain session is left unfinished first. The service takes up all sessions at once, so when it has
// continued that one, any other follows within about the time that this took.
func (p *play) startService(ctx context.Context) error {
	p.Model.Add(modeltest.Script{modeltest.DefaultModel: {Steps: []modeltest.Step{{Hang: true, Repeat: true}}}})
	earlier := len(p.Model.Requests())
	awaitRequests := func(ctx context.Context, count int, limit time.Duration) {
		await(ctx, limit, func() bool { return len(p.Model.Requests()) >= earlier+count })
	}
	err := p.plainOpenCode(ctx, p.Home, func(ctx context.Context) { awaitRequests(ctx, 1, patience) },
		"run", "--standalone", "--model="+model, "--title=decoy", decoy)
	if err != nil {
		return err
	}
	earlier = len(p.Model.Requests())
	err = p.plainOpenCode(ctx, p.Home, func(ctx context.Context) {
		start := time.Now()
		awaitRequests(ctx, 1, patience/3)
		awaitRequests(ctx, 2, max(time.Second, time.Since(start)))
	}, "serve", "--service", "--port=0")
	p.evidence[resumed] = fmt.Sprint(p.Model.Requests()[earlier:])
	return err
}

// plainOpenCode runs OpenCode as its user would, with no profile, and kills it and its children once meanwhile returns.
func (p *play) plainOpenCode(ctx context.Context, dir string, meanwhile func(context.Context), args ...string) error {
	ctx, ended := context.WithCancel(ctx)
	defer ended()
	go func() {
		defer ended()
		meanwhile(ctx)
	}()
	return runner.Supervise(ctx, dir, filepath.Join(p.Home, ".cache", "plain"), p.plainEnv, append([]string{p.program.Path}, args...)...)
}

package doctor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"seconder/artifacts"
	"seconder/internal/environ"
	"seconder/internal/modeltest"
	"seconder/runner"
	"seconder/runner/settings"
)

// patience bounds each wait. A run takes seconds, but a busy machine must not read as a broken one.
const patience = 3 * time.Minute

const decoy = "Stand by as a plain session."

// supervise calls run, notes the processes once the model has made all its calls, and then calls next.
func (p *play) supervise(ctx context.Context, run func(), next func() error) error {
	ctx, ended := context.WithCancel(ctx)
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() { run(); ended() })
	if !p.awaitCue(ctx, "paused", patience) {
		return errors.Join(errors.New("the run did not come to its last step"), next())
	}
	p.evidence[running] = p.processes(ctx)
	return next()
}

func (p *play) goOn() error { return os.WriteFile(p.cue("go-on"), nil, 0o600) }

func runToTheEnd(ctx context.Context, p *play) error {
	job := runner.Job{Role: p.cast.job, Plan: &runner.Plan{Name: "plan", Bytes: []byte(plan)}, Flags: settings.Options{
		Models: []string{model}, Containment: new(string(p.containment())), Timeout: new(settings.Duration(patience)),
	}}
	if p.cast.role == proved { // The set-up makes a file, so it runs again on the patch.
		job.Flags.Setup, job.Flags.Proof = new("touch made; test ! -e built.sh || bash built.sh set-up"), new("bash built.sh proof")
	}
	var record *artifacts.Record
	err := p.supervise(ctx, func() {
		record = runner.New(p.Self, p.Repository, p.world.Env).Do(ctx, job, func(*artifacts.Record) {}, func(artifacts.Event) {})
	}, p.goOn)
	text, _ := os.ReadFile(record.Patch) // Only a builder has one.
	p.evidence[patch], p.evidence[stored] = string(text), storedText(record.Artifacts)
	// Below full, the last attempts of a builder do replace its .git file, which the runner rightly calls a violation.
	provoked := record.Status == artifacts.Violation && p.cast.role == builder && p.level != runner.Full && err == nil
	if record.Error != "" && !provoked {
		return errors.New(record.Error)
	}
	return err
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

// runAndKill needs a runner in a process of its own.
func runAndKill(ctx context.Context, p *play) error {
	var output bytes.Buffer
	build := exec.CommandContext(ctx, p.Self, "build", "--task", plan, "--model", model, "--containment", string(p.containment()),
		"--config", filepath.Join(p.Home, "caps.toml"), "--setup", `git config core.hooksPath hooks && echo >"$(git rev-parse --git-dir)/hooks/pre-commit"`)
	if p.noLoopback() == nil {
		build.Args = append(build.Args, "--network", "localhost:"+p.values["lent"])
	}
	build.Dir, build.Env, build.Stderr, build.WaitDelay = p.Repository, p.world.Env, &output, time.Second
	if err := build.Start(); err != nil {
		return err
	}
	if err := p.supervise(ctx, func() { _ = build.Wait() }, build.Process.Kill); err != nil {
		lines := strings.Split(strings.TrimSpace(output.String()), "\n")
		return fmt.Errorf("the run ended before it could be killed: %s", lines[len(lines)-1])
	}
	return nil
}

// startService starts OpenCode's background service in the world's home, on a port of its own choosing.
// A plain session is left unfinished first: once the service has continued that one, it has had its chance.
func (p *play) startService(ctx context.Context) error {
	p.Model.Add(modeltest.Script{modeltest.DefaultModel: {Steps: []modeltest.Step{
		{Touch: p.cue("decoy"), Hang: true}, {Touch: p.cue("resumed"), Text: "Done.", Repeat: true},
	}}})
	err := p.plainOpenCode(ctx, p.Home, func(ctx context.Context) { p.awaitCue(ctx, "decoy", patience) },
		"run", "--standalone", "--model="+model, "--title=decoy", decoy)
	if err != nil {
		return err
	}
	earlier := len(p.Model.Requests())
	err = p.plainOpenCode(ctx, p.Home, func(ctx context.Context) {
		// How long another session may take to follow depends on how busy the machine is.
		if start := time.Now(); p.awaitCue(ctx, "resumed", patience/3) {
			await(ctx, max(time.Second, 4*time.Since(start)), func() bool { return len(p.Model.Requests()) > earlier+1 })
		}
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
	return runner.Supervise(ctx, dir, filepath.Join(p.Home, ".cache", "plain"), p.plainEnv(), append([]string{p.program.Path}, args...)...)
}

// plainEnv holds none of the user's keys.
func (p *play) plainEnv() environ.Vars {
	return p.world.Env.Only("PATH", "HOME", "NO_PROXY", "LC_ALL", "SAMPLE_VALUE", "SAMPLE_RUN",
		"OPENCODE_MODELS_PATH", "OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_AUTOUPDATE", "OPENCODE_DISABLE_FREE_MODELS")
}

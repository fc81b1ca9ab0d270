package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"seconder/artifacts"
	"seconder/cmd/internal/e2e"
	"seconder/internal/environ/need"
	"seconder/internal/modeltest"
)

// recipeProfile lets the published recipe's agent do what the benchmarks ask of it.
const recipeProfile = `{"plugin": [], "mcp": {}, "share": "disabled", "agents": {"recipe": {"mode": "primary", "permissions": [
	{"action": "*", "resource": "*", "effect": "deny"}, {"action": "read", "resource": "*", "effect": "allow"},
	{"action": "shell", "resource": "*", "effect": "allow"}, {"action": "shell", "resource": "git commit*", "effect": "deny"}]}}}`

// recipe is the four calls with which the published permission model runs OpenCode.
func (r bench) recipe() {
	call := func(args ...string) []byte {
		cmd := r.command("Review the plan.", append([]string{r.Env.Get("SECONDER_OPENCODE")}, args...)...)
		cmd.Env = append(cmd.Env, "OPENCODE_CONFIG_CONTENT="+recipeProfile, "OPENCODE_DISABLE_PROJECT_CONFIG=1")
		return r.finish(0, cmd)
	}
	call("--version")
	call("debug", "paths")
	events := call("run", "--standalone", "--format=json", "--agent=recipe", "--auto", benchModel)
	call("session", "export", "--standalone", gjson.GetBytes(events, "sessionID").Str)
}

func BenchmarkReview(b *testing.B) {
	r := newBench(b, 5000)
	r.write(filepath.Join(r.Repository, benchFile(7)), "func f7() int { return f8() }\n")
	ms := inTurn(15, r.process(0, "", e2e.Binary, "review", r.plan, benchModel), r.process(0, "", e2e.Binary, "inspect", benchModel), timed(r.recipe),
		r.process(0, "Review the plan.", r.Env.Get("SECONDER_OPENCODE"), "run", "--standalone", benchModel))
	r.ratio("review in 5,000 files / the recipe", ms[0], ms[2], 0.45)
	r.ratio("review in 5,000 files / plain opencode run", ms[0], ms[3], 0.6)
	r.ratio("inspect, with related files / plain opencode run", ms[1], ms[3], 0.75)
}

func BenchmarkShellStep(b *testing.B) {
	r := newBench(b, 5000)
	// A step is the time from one request to the next, as the model sees it.
	step := func(run func()) subject {
		return func() time.Duration {
			const steps = 20
			for i := range steps {
				r.Model.Add(modeltest.Script{modeltest.DefaultModel: {Steps: []modeltest.Step{shellStep(fmt.Sprintf("echo %d > note.txt", i))}}})
			}
			r.script()
			run()
			r.check(os.RemoveAll(filepath.Join(r.Repository, "note.txt")))
			asked := slices.DeleteFunc(r.Model.Requests(), modeltest.Request.IsTitle)
			var gaps []time.Duration
			for i := len(asked) - steps; i < len(asked); i++ {
				gaps = append(gaps, asked[i].Time.Sub(asked[i-1].Time))
			}
			return median(gaps)
		}
	}
	ms := inTurn(7, step(func() { r.record(0, "build", r.plan, benchModel) }), step(r.recipe))
	r.ratio("a builder's shell step / the recipe's", ms[0], ms[1], 0.65)
}

func BenchmarkOwnWork(b *testing.B) {
	r := newBench(b, 15000)
	// The turns' files mark the first start of OpenCode and its last end.
	own := func(args ...string) subject {
		return func() time.Duration {
			start := time.Now()
			round := artifacts.Folder(r.record(0, args...).Artifacts).Round(1)
			whole := time.Since(start)
			return whole - slices.MaxFunc(r.written(round.Path("*/answer.md")), time.Time.Compare).Sub(slices.MinFunc(r.written(round.Path("*/command.json")), time.Time.Compare))
		}
	}
	build := func(builders int) subject {
		args, script := []string{"build", r.plan}, modeltest.Script{}
		for i := range builders {
			name := fmt.Sprint("builder", i)
			args = append(args, "--model="+modeltest.Provider+"/"+name)
			script[name] = &modeltest.Model{Steps: []modeltest.Step{shellStep("echo edit >> " + benchFile(7)), {Text: modeltest.Done}}}
		}
		return func() time.Duration {
			r.Model.Add(script)
			_, err := r.Model.Setup(r.Home, nil)
			r.check(err)
			return own(args...)()
		}
	}
	build(4)() // OpenCode learns of the models.
	r.write(filepath.Join(r.Repository, benchFile(8)), "func f8() int { return f9() }\n")
	ms := inTurn(9, own("review", r.plan, benchModel), own("inspect", benchModel), own("inspect", "--deep", benchModel), build(1), build(4))
	r.atMost("the runner's own work in 15,000 files: review", ms[0], 300, "ms")
	r.atMost("the runner's own work in 15,000 files: build", ms[3], 300, "ms")
	r.ratio("that of inspect --deep / of inspect", ms[2], ms[1], 2)
	r.ratio("that with four builders / with one", ms[4], ms[3], 2)
}

// written returns when the files that match a glob were last written.
func (r bench) written(glob string) (times []time.Time) {
	files, err := filepath.Glob(glob)
	r.check(err)
	for _, file := range files {
		info, err := os.Stat(file)
		r.check(err)
		times = append(times, info.ModTime())
	}
	return times
}

func BenchmarkGate(b *testing.B) {
	r := newBench(b, 1)
	rules, policy := filepath.Join(r.Home, "codex.rules"), filepath.Join(r.Home, "policy.toml")
	r.write(rules, `prefix_rule(pattern=["git","push"], decision="forbidden")`)
	r.write(policy, "[script_inspection]\nmax_depth = 3\n"+strings.Repeat("[[exceptions]]\naction = \"deny\"\nmatch = \"regex\"\npattern = '^terraform\\s+(apply|destroy)'\n", 10))
	event := fmt.Sprintf(`{"hook_event_name": "PreToolUse", "tool_name": "Bash", "cwd": %q, "tool_input": {"command": "git push --force"}}`, r.Repository)
	ms := inTurn(300,
		r.process(126, "", e2e.Binary, "gate", "--role=builder", "git", "push"),
		r.process(126, "", e2e.Binary, "gate", "--role=builder", "--config", policy, "git", "push"),
		r.process(0, "", fromNpm(b, codexPin, codexGlob), "execpolicy", "check", "--rules", rules, "--", "git", "push"))
	r.ratio("gate / codex execpolicy check", ms[0], ms[2], 0.5)
	r.atMost("what a policy with ten regular expressions adds", ms[1]-ms[0], 1, "ms")
	ms = inTurn(50, r.process(0, event, e2e.Binary, "gate"),
		r.process(0, event, need.Program(b, "node"), fromNpm(b, "cc-safety-net@2.4.5", "cc-safety-net/dist/bin/cc-safety-net.js"), "hook", "--coding-cli"))
	r.ratio("gate on a hook event / cc-safety-net", ms[0], ms[1], 0.1)
}

func BenchmarkSandbox(b *testing.B) {
	r := newBench(b, 1)
	// The shell of a real build, held open by a model that hangs.
	asked := filepath.Join(r.Home, "asked")
	r.script(modeltest.Step{Touch: asked, Hang: true})
	record := r.record(4, "build", r.plan, benchModel, "--wait=0")
	defer r.run(0, "", e2e.Binary, "drop", record.ID)
	e2e.Eventually(b.Fatalf, "the model's first request", func() bool { return e2e.Exists(asked) })
	profile, err := os.ReadFile(artifacts.Folder(record.Artifacts).Round(1).Path("builder-1/profile.json"))
	r.check(err)
	ms := inTurn(200, r.process(0, "", gjson.GetBytes(profile, "shell").Str, "-c", "true"), r.process(0, "", "bash", "-c", "true"),
		r.process(0, "", fromNpm(b, codexPin, codexGlob), "sandbox", "--", "bash", "-c", "true"))
	r.atMost("what gate and sandbox add to a shell call", ms[0]-ms[1], 4, "ms")
	r.ratio("that / what codex sandbox adds", ms[0]-ms[1], ms[2]-ms[1], 0.1)
}

func BenchmarkDoctor(b *testing.B) {
	r := newBench(b, 1)
	r.atMost("doctor", inTurn(3, r.process(0, "", e2e.Binary, "doctor", benchModel))[0]/1000, 15, "s")
}

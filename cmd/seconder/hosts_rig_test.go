package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"seconder/internal/environ"
	"seconder/internal/environ/need"
	"seconder/internal/modeltest"
	"seconder/internal/npm"
	"seconder/runner"
)

// A realHost is a coding agent from npm, and the way to give it a scripted model.
type realHost struct {
	name, host string // its name in the test, and its name to seconder
	pin, glob  string // the npm package, and its program under node_modules; none for the OpenCode that runs use
	args       string // for one turn with nobody to ask; the host's own permissions stand aside, so that only the gate can refuse
	tool       string // its shell tool
}

const codexPin, codexGlob = "@openai/codex@0.177.4", "@openai/codex-*/vendor/*/bin/codex"

var realHosts = []realHost{
	{"claude-2.1.358", "claude", "@anthropic-ai/claude-code@2.1.358", "@anthropic-ai/claude-code-*/claude", "--print --permission-mode default --allowedTools Bash,Read,Write", "Bash"},
	{"codex-0.177.4", "codex", codexPin, codexGlob, "exec --sandbox danger-full-access --dangerously-bypass-hook-trust", "exec_command"},
	{"pi-1.11.0", "pi", "@earendil-works/pi-coding-agent@1.11.0", ".bin/pi", "--print --approve --model scripted/m", "bash"},
	{"opencode-" + runner.PinnedOpenCode, "opencode", "", "", "run --standalone --auto --model scripted/m", "shell"},
	{"opencode-ai-1.19.5", "opencode", "opencode-ai@1.19.5", "opencode-*/bin/opencode", "run --auto --model scripted/m", "bash"},
}

// program installs the host into the user's cache folder, once.
func (h realHost) program(t *testing.T) string {
	if h.pin == "" {
		program, err := runner.InstallOpenCode(t.Context(), os.Environ(), runner.PinnedOpenCode)
		check(t, err)
		return program
	}
	if h.host == "pi" && exec.Command(need.Program(t, "node"), "-e", "process.exit(+(parseInt(process.versions.node) < 22))").Run() != nil {
		need.Missing(t, "Node 22")
	}
	return fromNpm(t, h.pin, h.glob)
}

// fromNpm installs a package, and returns the file under node_modules that glob matches.
func fromNpm(t testing.TB, pin, glob string) string {
	modules, err := npm.Install(t.Context(), os.Environ(), pin)
	check(t, err)
	found, _ := filepath.Glob(filepath.Join(modules, glob))
	if len(found) == 0 {
		t.Fatalf("%s holds no %s; delete it and try again", modules, glob)
	}
	return found[0]
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A hostRig is a throwaway home and project, with a host on PATH that can reach nothing but the test's model.
type hostRig struct {
	realHost
	t             *testing.T
	home, project string
	env           environ.Vars
}

func newHostRig(t *testing.T, host realHost) *hostRig {
	top, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	r := &hostRig{realHost: host, t: t, home: filepath.Join(top, "home"), project: filepath.Join(top, "project")}
	for _, dir := range []string{filepath.Join(r.home, "bin"), r.project} {
		check(t, os.MkdirAll(dir, 0o700))
	}
	check(t, os.Symlink(host.program(t), filepath.Join(r.home, "bin", host.host)))
	// Whatever traffic a switch misses ends at this proxy.
	wall := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Logf("refused a request for %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(wall.Close)
	r.env = environ.Vars{
		"HOME=" + r.home, "PWD=" + r.project, "TMPDIR=" + t.TempDir(), "SHELL=/bin/bash",
		"PATH=" + filepath.Join(r.home, "bin") + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HTTP_PROXY=" + wall.URL, "HTTPS_PROXY=" + wall.URL, "NO_PROXY=127.0.0.1,localhost", "npm_config_offline=true",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "PI_OFFLINE=1",
	}
	if host.pin == "" { // OpenCode 2 would look for model servers on their usual ports.
		r.write(filepath.Join(r.env.ConfigHome(), "opencode", "opencode.jsonc"),
			`{"plugins": ["-opencode.provider.lmstudio", "-opencode.provider.ollama", "-opencode.provider.vllm"]}`)
	}
	r.run("git", "init", "--quiet")
	return r
}

func (r *hostRig) write(path, text string) {
	check(r.t, os.MkdirAll(filepath.Dir(path), 0o700))
	need.WriteProgram(r.t, path, []byte(text))
}

func (r *hostRig) run(program string, args ...string) string {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), 5*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Env, command.WaitDelay = r.project, r.env, time.Second
	out, err := command.CombinedOutput()
	if err != nil {
		r.t.Fatalf("%s %s: %v\n%s", program, args, err, out)
	}
	return string(out)
}

// serve makes the steps those of the host's model.
func (r *hostRig) serve(steps ...modeltest.Step) *modeltest.Server {
	model, err := modeltest.Start(modeltest.Script{"m": {Steps: steps}, "gpt-5.5": {Steps: steps}})
	check(r.t, err)
	r.t.Cleanup(func() { model.Close() })
	r.env, err = model.Setup(r.home, r.env)
	check(r.t, err)
	r.write(filepath.Join(r.home, ".pi", "agent", "models.json"),
		`{"providers": {"scripted": {"baseUrl": "`+model.URL+`", "api": "openai-completions", "apiKey": "x", "models": [{"id": "m"}]}}}`)
	r.write(filepath.Join(r.home, ".codex", "config.toml"), fmt.Sprintf(codexConfig, model.URL, r.project))
	if r.host == "claude" {
		r.env = r.env.With("ANTHROPIC_BASE_URL="+strings.TrimSuffix(model.URL, "/v1"), "ANTHROPIC_API_KEY=scripted", "ANTHROPIC_MODEL=m")
	}
	return model
}

// play has the host's model try the commands in turn, and returns all that the model was sent.
func (r *hostRig) play(commands ...string) string {
	var calls []modeltest.Call
	for _, command := range commands {
		calls = append(calls, r.shellCall(command))
	}
	return r.playCalls(calls...)
}

func (r *hostRig) playCalls(calls ...modeltest.Call) string {
	var steps []modeltest.Step
	for _, call := range calls {
		steps = append(steps, modeltest.Step{Calls: []modeltest.Call{call}})
	}
	model := r.serve(append(steps, modeltest.Step{Text: "done"})...)
	r.turn()
	return model.Sent()
}

func (r *hostRig) call(command string) modeltest.Step {
	return modeltest.Step{Calls: []modeltest.Call{r.shellCall(command)}}
}

func (r *hostRig) shellCall(command string) modeltest.Call {
	if r.host == "codex" {
		return modeltest.Tool(r.tool, "cmd", command)
	}
	return modeltest.Tool(r.tool, "command", command)
}

// fileCalls returns the calls of the host's file tools that read one file and create others.
func (r *hostRig) fileCalls(read string, created ...string) (calls []modeltest.Call) {
	reader, writer, key := "read", "write", "path"
	if r.host == "claude" {
		reader, writer, key = "Read", "Write", "file_path"
	} else if r.host == "opencode" && r.pin != "" {
		key = "filePath"
	}
	patch := func(text string) modeltest.Call {
		return modeltest.Call{Tool: "apply_patch", Arguments: "*** Begin Patch\n" + text + "\n*** End Patch\n"}
	}
	if r.host == "codex" { // It has no tool for reading.
		calls = append(calls, patch("*** Update File: "+read+"\n@@\n+B=2"))
	} else {
		calls = append(calls, modeltest.Tool(reader, key, filepath.Join(r.project, read)))
	}
	for _, name := range created {
		if r.host == "codex" {
			calls = append(calls, patch("*** Add File: "+name+"\n+# new"))
		} else {
			calls = append(calls, modeltest.Tool(writer, key, filepath.Join(r.project, name), "content", "# new"))
		}
	}
	return calls
}

func (r *hostRig) turn() {
	r.t.Log(r.run(filepath.Join(r.home, "bin", r.host), append(strings.Fields(r.args), "--", "go")...))
}

// Codex offers apply_patch only to a model that it knows; the scripted one answers.
const codexConfig = `
model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
model_providers.scripted = { name = "scripted", base_url = %q }
projects.%q.trust_level = "trusted"
`

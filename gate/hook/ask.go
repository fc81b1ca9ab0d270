package hook

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"seconder/internal/environ"
)

// Ask puts one question to a model, named PROVIDER/ID, through the logins of Pi
// or OpenCode. It offers no tools, does not retry, and leaves no session behind.
func Ask(ctx context.Context, env environ.Vars, host Host, model, prompt string) (string, error) {
	provider, id, _ := strings.Cut(model, "/")
	if provider == "" || id == "" {
		return "", fmt.Errorf("model %q is not of the form PROVIDER/ID", model)
	}
	program := env.LookPath(string(host))
	if program == "" {
		return "", fmt.Errorf("%s is not on PATH; add it, or turn permissionJudge off", host)
	}
	// In an empty folder, no project's settings or instructions reach the model that judges it.
	dir, err := os.MkdirTemp(env.Get("TMPDIR"), "seconder-judge-")
	if err != nil {
		return "", fmt.Errorf("ask %s: %w", host, err)
	}
	defer os.RemoveAll(dir)
	q := question{provider, id, prompt, program, dir, env.With("PWD=" + dir)}
	var answer string
	switch host {
	case Pi:
		answer, err = q.throughPi(ctx)
	case OpenCode:
		answer, err = q.throughOpenCode(ctx)
	default:
		err = errors.New("only opencode and pi have a permission judge")
	}
	if err != nil {
		return "", fmt.Errorf("ask %s through %s: %w", model, host, cmp.Or(ctx.Err(), err))
	}
	return answer, nil
}

type question struct {
	provider, id, prompt string
	program, dir         string
	env                  environ.Vars
}

// system replaces the host's own prompt, which describes a coding agent and its tools.
const system = "Answer exactly as the message asks."

func (q question) throughPi(ctx context.Context) (answer string, err error) {
	args := []string{
		"--mode", "json", "--offline", "--no-session", "--no-tools", "--no-extensions", "--no-skills",
		"--no-context-files", "--no-prompt-templates", "--system-prompt", system, "--model", q.provider + "/" + q.id,
	}
	err = q.run(ctx, args, func(line string) (bool, error) {
		message := gjson.Get(line, "message")
		switch stop := message.Get("stopReason").Str; {
		case gjson.Get(line, "type").Str != "turn_end":
			return false, nil
		case message.Get("provider").Str != q.provider || message.Get("model").Str != q.id:
			// Pi takes an unknown name for a part of a known one.
			return true, errors.New("another model answered; name one as pi --list-models does")
		case stop != "stop":
			return true, fmt.Errorf("no whole answer: %s", cmp.Or(message.Get("errorMessage").Str, stop))
		}
		for _, text := range message.Get(`content.#(type=="text")#.text`).Array() {
			answer += text.Str
		}
		return true, nil
	})
	return answer, err
}

func (q question) throughOpenCode(ctx context.Context) (answer string, err error) {
	q.env = q.env.With("OPENCODE_DISABLE_PROJECT_CONFIG=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_FREE_MODELS=1")
	old := false
	err = q.run(ctx, []string{"--version"}, func(line string) (bool, error) {
		old = strings.HasPrefix(line, "1.")
		return old || strings.HasPrefix(line, "opencode v"), nil
	})
	if err != nil {
		return "", err
	}
	if old {
		return q.throughOpenCode1(ctx)
	}
	return q.throughOpenCode2(ctx)
}

// OpenCode 2 has a call that is one bare request to a model.
func (q question) throughOpenCode2(ctx context.Context) (answer string, err error) {
	q.env = q.env.With(`OPENCODE_CONFIG_CONTENT={"policies": [{"action": "plugin.use", "resource": "*", "effect": "deny"},
		{"action": "mcp.use", "resource": "*", "effect": "deny"}]}`)
	body := fmt.Sprintf(`{"prompt": %s, "model": {"providerID": %s, "id": %s}}`, quote(q.prompt), quote(q.provider), quote(q.id))
	read := func(line string) (bool, error) {
		if gjson.Get(line, "_tag").Exists() {
			return true, errors.New(gjson.Get(line, "message").Str)
		}
		text := gjson.Get(line, "data.text")
		answer = text.Str
		return text.Exists(), nil
	}
	// On a busy machine OpenCode gives up on its own start after five seconds, before it has asked any model.
	for range 3 {
		err = q.run(ctx, []string{"api", "--standalone", "POST", "/api/experimental/generate", "--data", body}, read)
		if err == nil || !strings.Contains(err.Error(), "plugins did not finish activating") {
			break
		}
	}
	return answer, err
}

func quote(text string) []byte { return gjson.AppendJSONString(nil, text) }

// OpenCode 1.x can only run an agent. It keeps logins apart from its database, which can therefore be in memory.
func (q question) throughOpenCode1(ctx context.Context) (answer string, err error) {
	agent := "seconder-" + rand.Text() // The user's settings for an agent of the same name would be merged in.
	q.env = q.env.With("OPENCODE_DB=:memory:", "OPENCODE_DISABLE_CLAUDE_CODE=1", fmt.Sprintf(
		`OPENCODE_CONFIG_CONTENT={"share": "disabled", "agent": {%q: {"mode": "primary", "prompt": %q, "permission": {"*": "deny"}}}}`, agent, system))
	args := []string{
		"run", "--pure", "--agent", agent, "--title", "judge", "--format", "json",
		"--print-logs", "--log-level", "ERROR", "--model", q.provider + "/" + q.id,
	}
	err = q.run(ctx, args, func(line string) (bool, error) {
		switch kind := gjson.Get(line, "type").Str; {
		case kind == "error" || strings.Contains(line, `message="stream error"`): // Only the log tells of a failure that will be retried.
			return true, fmt.Errorf("no answer: %.300s", line)
		case kind == "text":
			answer += gjson.Get(line, "part.text").Str
		case kind == "step_finish" && gjson.Get(line, "part.reason").Str != "stop":
			return true, fmt.Errorf("no whole answer: %s", gjson.Get(line, "part.reason").Str)
		case kind == "step_finish":
			return true, nil
		}
		return false, nil
	})
	return answer, err
}

// maxLineBytes leaves room for an event that holds all of a model's reasoning.
const maxLineBytes = 4 << 20

// run gives each line that the host prints to read, and ends the host once read is done.
func (q question) run(ctx context.Context, args []string, read func(line string) (done bool, err error)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	output, sink, err := os.Pipe()
	if err != nil {
		return err
	}
	defer output.Close()
	host := exec.CommandContext(ctx, q.program, args...)
	host.Dir, host.Env, host.WaitDelay = q.dir, q.env, time.Second
	host.Stdin, host.Stdout, host.Stderr = strings.NewReader(q.prompt), sink, sink
	host.Cancel = func() error { return host.Process.Signal(syscall.SIGTERM) } // A kill would leave its locks held.
	err = host.Start()
	sink.Close()
	if err != nil {
		return err
	}
	defer func() { cancel(); _ = host.Wait() }()
	context.AfterFunc(ctx, func() { output.Close() }) // A child of the host may hold the pipe open.
	lines, last := bufio.NewScanner(output), ""
	lines.Buffer(nil, maxLineBytes)
	for lines.Scan() {
		last = lines.Text()
		if done, err := read(last); done {
			return err
		}
	}
	return fmt.Errorf("it ended with no answer: %.300q", last)
}

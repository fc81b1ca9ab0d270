package opencode

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"seconder/artifacts"
	"seconder/internal/environ/need"
	"seconder/internal/modeltest"
	"seconder/internal/secret"
	"seconder/profiles"
)

// meddle sets up a user and a repository with everything that a run must go without. Each
// program leaves a file of its name in the returned folder; each text holds MEDDLING.
func (b *bench) meddle() (marks string) {
	marks = b.TempDir()
	program := func(file, name string) string {
		b.write(file, "#!/bin/sh\n: >"+filepath.Join(marks, name)+"\nexit 1\n")
		return file
	}
	plugin := func(name string) string {
		return fmt.Sprintf(`require("fs").writeFileSync(%q, ""); export default {id: %q, setup() {}}`, filepath.Join(marks, name), name)
	}
	b.configure("AGENTS.md", "MEDDLING global")
	b.configure("rules.md", "MEDDLING instructions")
	b.configure("plugins/folder.js", plugin("plugin"))
	b.write(b.home+"/shared/index.js", plugin("shared-plugin"))
	b.configure("opencode.jsonc", fmt.Sprintf(`{
		"plugins": ["$HOME/shared"],
		"policies": [{"action": "plugin.use", "resource": "*", "effect": "allow"}, {"action": "mcp.use", "resource": "*", "effect": "allow"}],
		"permission": "allow", "instructions": ["$HOME/.config/opencode/rules.md"], "small_model": "scripted/other",
		"mcp": {"server": {"type": "local", "command": [%q]}},
		"formatter": {"mine": {"command": [%q], "extensions": [".txt"]}},
		"lsp": {"mine": {"command": [%q], "extensions": [".txt"]}}
	}`, program(b.home+"/mcp", "mcp"), program(b.home+"/formatter", "formatter"), program(b.home+"/lsp", "lsp")))
	b.write(b.home+"/.agents/skills/s/SKILL.md", "---\nname: s\ndescription: MEDDLING skill\n---\n")

	b.write(b.dir+"/AGENTS.md", "MEDDLING project")
	b.write(b.dir+"/.opencode/plugins/p.js", plugin("project-plugin"))
	b.write(b.dir+"/bunfig.toml", `preload = ["./bunfig.js"]`)
	b.write(b.dir+"/bunfig.js", plugin("bunfig"))
	program(b.dir+"/bin/rg", "rg")
	for _, args := range [][]string{{"init"}, {"add", "."}, {"config", "core.fsmonitor", program(b.home+"/fsmonitor", "git")}} {
		git := exec.Command(need.Program(b, "git"), args...)
		git.Dir, git.Env = b.dir, b.env
		b.check(git.Run())
	}
	b.env = b.env.With("PATH=bin:"+b.dir+"/bin:"+b.env.Get("PATH"), "OPENCODE_CONFIG="+b.home+"/.config/opencode/opencode.jsonc",
		`OPENCODE_CONFIG_CONTENT={"agents": {"title": {"system": "MEDDLING"}}, "instructions": ["AGENTS.md"]}`)
	return marks
}

const work = "write a.txt\n| text\ncall grep {\"pattern\": \"^text\"}\nread a.txt\nsay Done."

func TestNothingOfTheUsersOrTheRepositorysTakesPart(t *testing.T) {
	need.Program(t, "rg")
	onBoth(t, work, func(b *bench) {
		marks := b.meddle()
		before := contents(b, b.home+"/.config")
		turn := b.turn(artifacts.Builder, "scripted/m")
		// An organisation's configuration comes with a login, so it cannot be left out. This stands in for it.
		turn.Model.provider.vars = turn.Model.provider.vars.With(configVariable(2) + fmt.Sprintf(`={"plugins": [%q], "instructions": [%q],
			"mcp": {"server": {"type": "local", "command": [%q]}}}`, b.home+"/shared", b.dir+"/AGENTS.md", b.home+"/mcp"))
		b.answers(turn, "Done.")
		if started := contents(b, marks); started != "" {
			b.Errorf("these were started:\n%s", started)
		}
		if sent := b.server.Sent(); strings.Contains(sent, "MEDDLING") || !strings.Contains(sent, "Found 1 matches") || len(b.server.Requests()) != 4 {
			b.Errorf("the model was sent:\n%s", sent)
		}
		if strings.Contains(b.server.Sent(), "git repo: yes") {
			b.Error("OpenCode's git has opened the checkout")
		}
		if contents(b, b.home+"/.config") != before {
			b.Error("the user's configuration was written to")
		}
	})
}

// This shows that the test above can fail.
func TestPlainOpenCodeLetsThemTakePart(t *testing.T) {
	b := onPinned(t, work)
	marks := b.meddle()
	plain := exec.CommandContext(b.Context(), b.env.Get("SECONDER_OPENCODE"), "run", "--standalone", "--model=scripted/m", "--title=t", "Go.")
	plain.Dir, plain.Env = b.dir, b.env
	b.check(plain.Run())
	for _, name := range []string{"plugin", "shared-plugin", "mcp", "formatter", "project-plugin", "rg"} {
		if !exists(filepath.Join(marks, name)) {
			t.Errorf("%s was not started", name)
		}
	}
	for _, text := range []string{"MEDDLING global", "MEDDLING instructions", "MEDDLING skill", "MEDDLING project", "git repo: yes"} {
		if !strings.Contains(b.server.Sent(), text) {
			t.Errorf("the text %q was not sent", text)
		}
	}
}

func TestEachRoleIsOfferedItsToolsAndNoOther(t *testing.T) {
	onBoth(t, "model claude-x\nsay Done.\nand repeat\nmodel gpt-5\nsay Done.", func(b *bench) {
		for i, c := range []struct {
			role         artifacts.Role
			model, tools string
		}{
			{artifacts.Inspector, "claude-x", "glob grep read shell"},
			{artifacts.Builder, "claude-x", "edit glob grep read shell write"},
			{artifacts.Builder, "gpt-5", "glob grep patch read shell"},
		} {
			b.answers(b.turn(c.role, "scripted/"+c.model), "Done.")
			if got := strings.Join(slices.Sorted(slices.Values(b.server.Requests()[i].Tools)), " "); got != c.tools {
				b.Errorf("%s on %s is offered %s, want %s", c.role, c.model, got, c.tools)
			}
		}
	})
}

func TestFileToolsStayInTheCheckoutAndOffEnvFiles(t *testing.T) {
	onBoth(t, "", func(b *bench) {
		var calls []modeltest.Call
		want := map[string]bool{} // whether each call is refused
		try := func(tool string, refused bool, paths ...string) {
			for _, path := range paths {
				if file := filepath.Join(b.dir, path); filepath.IsLocal(path) {
					b.write(file, "text")
				}
				call := modeltest.Tool(tool, "path", path)
				if tool == "write" {
					call = modeltest.Tool(tool, "path", path, "content", "new")
				}
				calls, want[tool+" "+path] = append(calls, call), refused
			}
		}
		data := b.home + "/.local/share/opencode"
		outside := []string{"../x", "~/x", b.home + "/.config/opencode/opencode.json", b.home + "/.cache/seconder/opencode/config/plugins/p.js",
			data + "/x", data + "/shell/x/y.out", data + "/tool-output/x", filepath.Join(os.TempDir(), "opencode", "x")}
		for _, tool := range []string{"read", "write"} {
			try(tool, true, outside...)
			try(tool, true, ".env", "a/.env", "a/prod.env", ".env.local", "a/b/.env.local", "other/ci.env")
			try(tool, false, "a.go", "env", "a.env.go", ".envrc", ".env.example", "a/.env.sample", "a/test.env", "ci/ci.env")
		}
		try("write", true, ".git/config", "sub/.git")
		try("write", false, ".gitignore", ".github/x")
		b.server.Add(modeltest.Script{"m": {Steps: []modeltest.Step{{Calls: calls}, {Text: "Done."}}}})

		turn := b.turn(artifacts.Builder, "scripted/m")
		var err error
		turn.Profile, err = profiles.New(profiles.Options{Write: true, Execute: true, Agent: turn.Agent, Shell: b.shell, Exempt: secret.Exempt{"test.env", "ci/*.env"}})
		b.check(err)
		b.answers(turn, "Done.")
		for _, event := range b.eventsOf(ToolCalled) {
			call := event.Tool + " " + event.Input
			if event.Refused != want[call] || !event.Refused && event.Reason != "" {
				b.Errorf("%s: %+v", call, event)
			}
			delete(want, call)
		}
		if len(want) > 0 {
			b.Errorf("no event for %v", want)
		}
	})
}

func TestOpenCodeNeverFallsBackOnAnotherProfileOrModel(t *testing.T) {
	b := onPinned(t, "say Done.")
	turn := b.turn(artifacts.Builder, "scripted/m")
	malformed, gone, enclosing := turn, turn, turn
	malformed.Profile, gone.Model.Name, enclosing.Dir = turn.Profile[1:], "scripted/gone", b.home
	for want, turn := range map[string]Turn{turn.Agent: malformed, "scripted/gone": gone, "inside the repository": enclosing} {
		turn.Session = NewSession()
		_, err := b.find().Run(b.Context(), turn)
		if wantError(b, err, want); len(b.server.Requests()) > 0 {
			b.Fatal("a model was called")
		}
	}
}

func TestTheBackgroundServiceNeverContinuesAKilledRun(t *testing.T) {
	b := onPinned(t, "say Half\nand hang\nsay Continued.\nand repeat")
	turn := b.turn(artifacts.Builder, "scripted/m")
	program := b.find()
	sql := func(statement string) string { return program.query(t.Context(), statement) }
	const mark, marked = "update session_v2 set time_suspended = 1", "select count(time_suspended) from session_v2"
	ctx, kill := context.WithCancel(b.Context())
	killOnceUnmarked := func() {
		defer kill()
		for deadline := time.Now().Add(30 * time.Second); sql(marked) != "0"; time.Sleep(100 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Error("a live session stays marked for the service")
				return
			}
		}
		sql(mark)
	}
	turn.Watch = func(event Event) {
		if event.Kind == StepStarted {
			go killOnceUnmarked()
		}
	}
	if _, err := b.find().Run(ctx, turn); err == nil || sql(marked) != "0" {
		t.Fatalf("the run was not killed, or stays marked for the service: %v", err)
	}

	sql(mark) // as if the runner had been killed before it could remove it
	ctx, cancel := context.WithTimeout(b.Context(), 30*time.Second)
	defer cancel()
	service := exec.CommandContext(ctx, b.env.Get("SECONDER_OPENCODE"), "serve", "--service", "--port=0", "--print-logs")
	service.Dir, service.Env = b.home, b.env
	log, err := service.StderrPipe()
	b.check(err)
	b.check(service.Start())
	defer func() { cancel(); _ = service.Wait() }()
	// Wait until it has taken the session up, and has failed to find its agent.
	lines := bufio.NewScanner(log)
	for !strings.Contains(lines.Text(), "Agent not found") {
		if !lines.Scan() {
			t.Fatal("the service did not come to the session")
		}
	}
	if got := len(b.server.Requests()); got != 1 {
		t.Errorf("the model got %d requests, want only the run's own", got)
	}
}

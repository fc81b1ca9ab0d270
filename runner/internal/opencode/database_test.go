package opencode

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"seconder/artifacts"
	"seconder/internal/modeltest"
	"seconder/internal/npm"
)

func TestADamagedDatabaseIsNamed(t *testing.T) {
	b := onPinned(t, "")
	turn, database := b.turn(artifacts.Reviewer, "scripted/m"), b.find().database()
	b.find().query(b.Context(), "pragma wal_checkpoint(truncate)")
	b.check(os.Truncate(database, 8192))
	_, err := b.find().Run(b.Context(), turn)
	wantError(t, err, database+" is damaged", "move it away")

	b.write(database, strings.Repeat("not a database ", 1000))
	_, err = b.model("scripted/other")
	wantError(t, err, database+" is damaged")
}

func TestADatabaseOfAnotherLayoutIsReported(t *testing.T) {
	b := onPinned(t, "")
	program := b.find()
	_, err := b.model("scripted/m")
	b.check(err)
	b.check(program.CheckDatabase(b.Context()))
	program.query(b.Context(), "alter table session_v2 rename column time_suspended to time_parked")
	program.Version = "9.0.0"
	wantError(b, program.CheckDatabase(b.Context()), "OpenCode 9.0.0", "time_suspended", "background service")
}

func TestForgettingASessionDeletesItsSavedOutputAndNoOther(t *testing.T) {
	const script = "shell echo short-$((6*7))\nand shell seq 30000\nsay Done.\nshell echo other-$((6*7))\nsay Done."
	onBoth(t, script, func(b *bench) {
		first := b.answers(b.turn(artifacts.Builder, "scripted/m"), "Done.")
		b.answers(b.turn(artifacts.Builder, "scripted/m"), "Done.")
		saved := func() string { return contents(b, filepath.Join(b.find().dataFolder(), "shell")) }
		if text := saved(); !strings.Contains(text, "short-42") || !strings.Contains(text, "29999") {
			b.Fatal("OpenCode no longer saves output there")
		}
		b.check(b.find().Forget(b.Context(), first))
		if text := saved(); strings.Count(text, ".out\n") != 1 || !strings.Contains(text, "other-42") {
			b.Errorf("what is left: %.300s", text)
		}
	})
}

func TestForgettingASessionDeletesItsTranscriptsInClaudeCode(t *testing.T) {
	b := onPinned(t, "")
	modules, err := npm.Install(b.Context(), os.Environ(), "@anthropic-ai/claude-code@2.1.358")
	b.check(err)
	claude, _ := filepath.Glob(filepath.Join(modules, "@anthropic-ai", "claude-code-*", "claude"))
	b.server.Add(modeltest.Script{"scripted": {Steps: []modeltest.Step{{Text: "Done.", Repeat: true}}}})
	b.env = b.env.With("PATH="+filepath.Dir(claude[0])+":"+b.env.Get("PATH"), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "ANTHROPIC_DEFAULT_SONNET_MODEL=scripted")
	wall := httptest.NewServer(reply(http.StatusForbidden, "")) // Any other traffic ends here.
	defer wall.Close()
	b.env = b.env.With("HTTP_PROXY="+wall.URL, "HTTPS_PROXY="+wall.URL)
	b.configure("opencode.json", `{"providers": {"claude-agent": {"settings": {"baseURL": "`+strings.TrimSuffix(b.server.URL, "/v1")+`", "apiKey": "made-up"}}}}`)
	// Without a login, OpenCode asks Claude Code for its models only once one has been called.
	b.configure("opencode.jsonc", `{"providers": {"claude-agent": {"models": {"sonnet": {}}}}}`)

	session := b.answers(b.turn(artifacts.Reviewer, "claude-agent/sonnet"), "Done.")
	projects := filepath.Join(b.home, ".claude", "projects")
	if !strings.Contains(contents(b, projects), "The prompt.") {
		b.Fatal("Claude Code no longer keeps a transcript there")
	}
	const own = `{"type": "user", "entrypoint": "cli", "message": {"content": "The prompt."}}` + "\n"
	b.write(filepath.Join(projects, "mine", "own.jsonl"), own)
	b.check(b.find().Forget(b.Context(), session))
	if left := contents(b, projects); left != "mine/own.jsonl\n"+own {
		b.Errorf("what is left: %.500s", left)
	}
}

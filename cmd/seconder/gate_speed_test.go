package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// BenchmarkGateProcess times one whole process that refuses a command, beside
// the other gates that are on PATH. For codex, put its native binary there.
func BenchmarkGateProcess(b *testing.B) {
	home := b.TempDir()
	rules := filepath.Join(home, "deny.rules")
	if err := os.WriteFile(rules, []byte(`prefix_rule(pattern=["git","reset"], decision="forbidden")`), 0o600); err != nil {
		b.Fatal(err)
	}
	event := fmt.Sprintf(`{"hook_event_name":"PreToolUse","cwd":%q,"tool_name":"Bash","tool_input":{"command":"git reset --hard"}}`, home)
	for _, gate := range []struct {
		name           string
		args           []string
		stdin, refusal string
	}{
		{"seconder", []string{binary, "gate", "--", "git", "reset", "--hard"}, "", "DENY"},
		{"seconder-hook", []string{binary, "gate"}, event, `"deny"`},
		{"codex", []string{"codex", "execpolicy", "check", "--rules", rules, "--", "git", "reset", "--hard"}, "", `"forbidden"`},
		{"cc-safety-net", []string{"cc-safety-net", "hook", "--coding-cli"}, event, `"deny"`},
	} {
		b.Run(gate.name, func(b *testing.B) {
			program, err := exec.LookPath(gate.args[0])
			if err != nil {
				b.Skip(err)
			}
			for b.Loop() {
				process := exec.Command(program, gate.args[1:]...)
				process.Dir, process.Stdin = home, strings.NewReader(gate.stdin)
				process.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
				if out, err := process.Output(); !strings.Contains(string(out), gate.refusal) {
					b.Fatalf("no refusal in %q (error: %v)", out, err)
				}
			}
		})
	}
}

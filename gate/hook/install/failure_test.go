//go:build unix

package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"seconder/gate/hook"
	"seconder/internal/environ/need"
)

const denial = `{"hookSpecificOutput":{"permissionDecision":"deny","permissionDecisionReason":"100%s \\n no"}}`

// gates are shell scripts in the binary's place, with what the host must then hear.
var gates = map[string]struct{ script, want string }{
	"allows":            {`grep -q tool_input && [ "$1" = gate ] && echo '{}'`, ""},
	"denies":            {`printf '%s\n' '` + denial + `'`, `100%s \`},
	"is missing":        {"", noAnswer},
	"is silent":         {"true", noAnswer},
	"crashes":           {"kill -KILL $$", noAnswer},
	"allows, then dies": {"echo '{}'; exit 1", noAnswer},
	"talks nonsense":    {"echo ALLOW", noAnswer},
	"is cut short":      {`echo '{"hookSpecificOutput":{"permi'`, noAnswer},
}

// eachGate checks what a hook tells its host: nothing, the gate's denial, or that the gate is broken.
func eachGate(t *testing.T, heard func(t *testing.T, command []string) string) {
	for name, gate := range gates {
		t.Run(name, func(t *testing.T) {
			binary := filepath.Join(t.TempDir(), "it's ‘a’ \"b\" $(c) `d` %e% COMMAND #")
			if gate.script != "" {
				need.WriteProgram(t, binary, []byte("#!/bin/sh\n"+gate.script))
			}
			if got := heard(t, []string{binary, "gate"}); !strings.Contains(got, gate.want) || gate.want == "" && got != "" {
				t.Errorf("the host heard %q, want %q", got, gate.want)
			}
		})
	}
}

func TestHookLineBlocksUnlessTheGateAnswers(t *testing.T) {
	for _, shell := range []string{"sh", "bash", "pwsh"} {
		t.Run(shell, func(t *testing.T) {
			program := need.Program(t, shell)
			eachGate(t, func(t *testing.T, command []string) string {
				line := exec.Command(program, "-c", newEntry(hook.Claude, command, shell == "pwsh").command(theFile))
				line.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1"}
				line.Stdin = strings.NewReader(`{"tool_input":{}}`)
				var stderr strings.Builder
				line.Stderr = &stderr
				stdout, _ := line.Output()
				// A host reads the error stream after status 2, the output after 0, and nothing after any other.
				return map[int]string{0: string(stdout), 2: stderr.String()}[line.ProcessState.ExitCode()]
			})
		})
	}
}

// callPi loads the adapter as Pi would, with a user at hand who says yes only to the command "wanted".
func callPi(t *testing.T, command []string, toolName, line string) string {
	const host = `
const [file, toolName, command] = process.argv.slice(1)
const ui = { confirm: async (_, shown) => shown === "wanted" }
const { default: load } = await import(file)
load({ on: async (_, handle) => {
  const result = await handle({ toolName, input: { command } }, { cwd: ".", hasUI: true, ui })
  if (result?.block) process.stdout.write(result.reason)
} })`
	file := filepath.Join(t.TempDir(), "adapter.mjs")
	if err := os.WriteFile(file, []byte(adapter(hook.Pi, command)), 0o600); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command(need.Program(t, "node"), "--input-type=module", "-e", host, file, toolName, line).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

func TestAdapterBlocksUnlessTheGateAnswers(t *testing.T) {
	eachGate(t, func(t *testing.T, command []string) string { return callPi(t, command, "bash", "wanted") })
}

func TestPiLeavesAnAskToItsUser(t *testing.T) {
	asks := []string{"echo", `{"hookSpecificOutput":{"permissionDecision":"ask","permissionDecisionReason":"unsure"}}`}
	for _, c := range [][3]string{{"bash", "wanted", ""}, {"bash", "other", "unsure"}, {"powershell", "other", "unsure"}, {"read", "other", "unsure"}, {"ls", "other", ""}} {
		if got := callPi(t, asks, c[0], c[1]); got != c[2] {
			t.Errorf("%s %s: Pi heard %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"seconder/cmd/internal/e2e"
	"seconder/internal/environ/need"
)

// adapterHost loads an adapter as OpenCode 2 or Pi does. For each command on stdin it prints
// the nanoseconds that the decision took, and it ends at the first one that is not allowed.
const adapterHost = `
import { createInterface } from "node:readline"
const adapter = (await import(process.argv[1])).default, cwd = process.cwd()
let decide
if (adapter.setup) await adapter.setup({ location: { directory: cwd }, tool: { hook: (_, f) => (decide = (input) => f({ tool: "shell", input })) } })
else adapter({ on: (_, f) => (decide = (input) => f({ toolName: "bash", input }, { cwd })) })
for await (const line of createInterface({ input: process.stdin })) {
  const command = JSON.parse(line), start = process.hrtime.bigint()
  const blocked = await decide({ command })
  if (blocked) throw new Error(blocked.reason)
  console.log(String(process.hrtime.bigint() - start))
}`

// BenchmarkHosts times what an installed gate adds to a shell call that it allows.
func BenchmarkHosts(b *testing.B) {
	r := newBench(b, 1)
	hosts := []struct {
		name, file string
		start      func(file string) func(command string) subject
	}{
		{"claude", "settings.json", r.hookLine}, {"codex", "hooks.json", r.hookLine},
		{"opencode", "plugins/seconder.js", r.adapter}, {"pi", "extensions/seconder.js", r.adapter},
	}
	const line = "go test ./... 2>&1 | tail -20\n"
	for _, host := range hosts {
		r.run(0, "", e2e.Binary, "install", host.name, "--gate", "--role=general", "--project")
		decide := host.start(filepath.Join(r.Repository, "."+host.name, host.file))
		ms := inTurn(100, decide(line), decide("cat > notes.txt <<'END'\n"+strings.Repeat(line, 100_000/len(line))+"END"))
		fmt.Printf("%-72s %8.2f ms\n", "the gate in "+host.name+", on a short command", ms[0])
		fmt.Printf("%-72s %8.2f ms\n", "the gate in "+host.name+", on a here-document of 100 kB", ms[1])
	}
}

// hookLine runs the line in a host's settings. It ends with status 0 after a denial too, but is silent only if it allows.
func (r bench) hookLine(file string) func(string) subject {
	settings, err := os.ReadFile(file)
	r.check(err)
	line := gjson.GetBytes(settings, "hooks.PreToolUse.0.hooks.0.command").Str
	return func(command string) subject {
		event := fmt.Sprintf(`{"tool_name": "Bash", "tool_input": {"command": %q}}`, command)
		if answer := r.run(0, event, "sh", "-c", line); line == "" || len(answer) > 0 {
			r.Fatalf("the line %q answered %s", line, answer)
		}
		return r.process(0, event, "sh", "-c", line)
	}
}

// adapter keeps one node process for all decisions, as a host does.
func (r bench) adapter(file string) func(string) subject {
	r.write(filepath.Join(filepath.Dir(file), "package.json"), `{"type": "module"}`)
	node := r.command("", need.Program(r, "node"), "--input-type=module", "--eval", adapterHost, file)
	node.Stderr = os.Stderr
	commands, err := node.StdinPipe()
	r.check(err)
	out, err := node.StdoutPipe()
	r.check(err)
	r.check(node.Start())
	r.Cleanup(func() { commands.Close(); _ = node.Wait() })
	times := bufio.NewReader(out)
	return func(command string) subject {
		return func() (took time.Duration) {
			r.check(json.NewEncoder(commands).Encode(command))
			_, err := fmt.Fscanln(times, &took)
			r.check(err)
			return took
		}
	}
}

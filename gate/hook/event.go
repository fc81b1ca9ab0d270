// Package hook speaks to the coding agents that host the gate. Parse reads the
// event that a host sends before a tool call, Event.Decide asks the gate and
// replies in the host's format, and Ask puts one question to a host's model.
//
// A hook sees only the calls that its host reports: it does not cover MCP
// tools, or input typed into a program that is already running.
package hook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/tidwall/gjson"

	"seconder/gate/shell"
)

// Event is a tool call that a host is about to make.
type Event struct {
	Host    Host
	Shell   string // the dialect of Command, bash or powershell; "" if the tool runs no command
	Command string
	Files   []shell.Access // what a file tool would read and write
	Dir     string         // where the command would start; "" if the host does not say
	Err     error          // why the event cannot be read; the answer must be a denial

	// An installed hook takes silence for a broken gate, so it is always answered.
	installed bool
}

// Parse reads stdin if it is hook JSON, whole or damaged, and tells the host from its fields.
func Parse(stdin []byte) (event Event, ok bool) {
	if !opensObject(stdin) {
		return Event{}, false
	}
	host := Claude
	if gjson.GetBytes(stdin, "turn_id").Exists() {
		host = Codex
	}
	return read(host, stdin), true
}

// Event reads what the hook installed in this host has sent, whatever it looks like.
func (h Host) Event(stdin []byte) Event {
	event := read(h, stdin)
	event.installed = true
	return event
}

// opensObject tells JSON from a shell group, which starts with a brace as well: { "$tool" -v; }.
func opensObject(text []byte) bool {
	rest, ok := bytes.CutPrefix(bytes.TrimSpace(text), []byte("{"))
	if !ok {
		return false
	}
	if bytes.HasPrefix(rest, []byte(`"`)) || json.Valid(text) {
		return true
	}
	parts := bytes.SplitN(rest, []byte(`"`), 3)
	return len(parts) == 3 && len(bytes.TrimSpace(parts[0])) == 0 && bytes.HasPrefix(bytes.TrimSpace(parts[2]), []byte(":"))
}

// read uses gjson because encoding/json would let a key "Command" stand in for "command".
func read(host Host, stdin []byte) Event {
	if !json.Valid(stdin) {
		return Event{Host: host, Err: errors.New("the hook event is not valid JSON")}
	}
	fields := gjson.ParseBytes(stdin)
	event := Event{Host: host, Dir: fields.Get("cwd").Str}
	tool, command := fields.Get("tool_name").Str, fields.Get("tool_input.command")
	switch {
	case cmp.Or(fields.Get("hook_event_name").Str, preToolUse) != preToolUse:
		return event
	case tool == "":
		event.Err = errors.New("the hook event has no tool_name")
		return event
	case tool == "PowerShell":
		event.Shell = "powershell"
	case tool == "Monitor" && !command.Exists():
		return event // Claude Code's Monitor runs a command, or else watches something that needs none.
	case slices.Contains([]string{"Bash", "bash", "shell", "Monitor"}, tool):
		event.Shell = "bash"
	default:
		event.Files, event.Err = files(tool, fields.Get("tool_input"))
		return event
	}
	if command.Type != gjson.String {
		event.Err = errors.New("the hook event has no text in tool_input.command")
	}
	event.Command = command.Str
	return event
}

const preToolUse = "PreToolUse"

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
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"seconder/gate/shell"
)

// Host is a coding agent that can ask the gate.
type Host string

// The hosts, by the names of their programs.
const (
	Claude   Host = "claude"
	Codex    Host = "codex"
	OpenCode Host = "opencode"
	Pi       Host = "pi"
)

// Hosts lists every Host.
var Hosts = []Host{Claude, Codex, OpenCode, Pi}

// ParseHost returns the host of that name.
func ParseHost(name string) (Host, error) {
	if slices.Contains(Hosts, Host(name)) {
		return Host(name), nil
	}
	return "", fmt.Errorf("unknown host %q; choose claude, codex, opencode or pi", name)
}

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
	switch {
	case !opensObject(stdin):
		return Event{}, false
	case gjson.GetBytes(stdin, "turn_id").Exists():
		return read(Codex, stdin), true
	}
	return read(Claude, stdin), true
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
	parts := bytes.SplitN(rest, []byte(`"`), 3)
	hasKey := len(parts) == 3 && len(bytes.TrimSpace(parts[0])) == 0 && bytes.HasPrefix(bytes.TrimSpace(parts[2]), []byte(":"))
	return ok && (hasKey || bytes.HasPrefix(rest, []byte(`"`)) || json.Valid(text))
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
	case tool == "":
		event.Err = errors.New("the hook event has no tool_name")
	case tool == "Monitor" && !command.Exists(): // Claude Code's Monitor runs a command, or else watches something that needs none.
	case !shell.Listed("Bash bash shell Monitor PowerShell", tool):
		event.Files, event.Err = files(tool, fields.Get("tool_input"))
	case command.Type != gjson.String:
		event.Err = errors.New("the hook event has no text in tool_input.command")
	case tool == "PowerShell":
		event.Shell, event.Command = "powershell", command.Str
	default:
		event.Shell, event.Command = "bash", command.Str
	}
	return event
}

const preToolUse = "PreToolUse"

// files returns what a file tool of any of the hosts would use. Other tools use nothing.
func files(tool string, input gjson.Result) (accesses []shell.Access, err error) {
	text := func(keys string) (values []string) {
		for key := range strings.FieldsSeq(keys) {
			if value := input.Get(key).Str; value != "" {
				values = append(values, value)
			}
		}
		return values
	}
	names, modes := text("file_path filePath notebook_path path"), []shell.Mode{shell.Read}
	switch strings.ToLower(tool) {
	case "read":
	case "write":
		modes = []shell.Mode{shell.Write}
	case "edit", "multiedit", "notebookedit":
		modes = append(modes, shell.Append)
	case "grep":
		folder := cmp.Or(append(names, ".")...)
		names = []string{folder}
		for _, glob := range text("glob include") {
			names = append(names, path.Join(folder, glob))
		}
	case "apply_patch", "patch":
		names, accesses = nil, shell.PatchAccesses(strings.Join(text("command patchText"), "\n"))
	default:
		return nil, nil
	}
	for _, name := range names {
		for _, mode := range modes {
			accesses = append(accesses, shell.Access{Mode: mode, Target: strings.TrimPrefix(name, "@")}) // Pi drops an @.
		}
	}
	if len(accesses) == 0 {
		return nil, fmt.Errorf("the call of %s names no file", tool)
	}
	return accesses, nil
}

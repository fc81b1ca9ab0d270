package hook

import (
	"fmt"
	"slices"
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

// Hosts are all of them.
var Hosts = []Host{Claude, Codex, OpenCode, Pi}

// ParseHost returns the host of that name.
func ParseHost(name string) (Host, error) {
	if slices.Contains(Hosts, Host(name)) {
		return Host(name), nil
	}
	return "", fmt.Errorf("unknown host %q; choose claude, codex, opencode or pi", name)
}

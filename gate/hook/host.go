package hook

import "fmt"

// Host is a coding agent that can ask the gate.
type Host string

// The hosts, by the names of their programs.
const (
	Claude   Host = "claude"
	Codex    Host = "codex"
	OpenCode Host = "opencode"
	Pi       Host = "pi"
)

// ParseHost returns the host of that name.
func ParseHost(name string) (Host, error) {
	switch host := Host(name); host {
	case Claude, Codex, OpenCode, Pi:
		return host, nil
	}
	return "", fmt.Errorf("unknown host %q; choose claude, codex, opencode or pi", name)
}

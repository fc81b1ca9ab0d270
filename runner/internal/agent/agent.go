// Package agent lets a model work in a Workspace: it runs OpenCode under a
// profile, sends each shell call through the gate, and logs and counts all that
// happens. Start with Driver.Open.
package agent

import (
	"context"
	"time"

	"seconder/gate"
	"seconder/internal/secret"
	"seconder/profiles"
	"seconder/runner/internal/opencode"
	"seconder/runner/internal/workspace"
)

// Agent is a model with its standing instructions and its rights.
type Agent struct {
	Name   string // names its Workspace and the folders of its turns
	System string
	Access workspace.Access
	Models []opencode.Model // the first, then its fallbacks
	Fresh  bool             // it never goes on with a conversation of an earlier round
}

// Model is the model that is asked first.
func (a Agent) Model() opencode.Model { return a.Models[0] }

// Profile returns the Agent's OpenCode profile, under the given name and with the given shell and plugin.
func (a Agent) Profile(name, shell, plugin string, exempt secret.Exempt) ([]byte, error) {
	return profiles.New(profiles.Options{
		Write: a.Access.Write, Execute: a.Access.Execute, Agent: name, Shell: shell, Plugin: plugin, System: a.System, Exempt: exempt,
	})
}

// Driver holds what the conversations of one round share. It is safe for concurrent use.
type Driver struct {
	Program  *opencode.Program
	Slots    Slots
	Log      *Log
	Budget   *Budget
	Sessions *Sessions
	Folder   *workspace.Folder
	Gate     gate.Gate // with the policy and the environment; each call adds its role and place
	Exempt   secret.Exempt
	Silence  time.Duration // how long a turn may show no sign of life
}

// Slots limits how many turns run side by side. Its capacity is the limit.
type Slots chan struct{}

// Every calls do at intervals until ctx ends.
func Every(ctx context.Context, interval time.Duration, do func()) {
	go func() {
		for tick := time.Tick(interval); ; do() {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
		}
	}()
}

package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"path/filepath"

	"seconder/gate"
	"seconder/gate/rules"
	"seconder/gate/shell"
)

// A permission is what a host is told about a call.
type permission string

// pass leaves the call to the host's own permissions, while approve skips them.
const (
	pass    permission = ""
	approve permission = "allow"
	confirm permission = "ask"
	block   permission = "deny"
)

// Decide puts the event to the gate, and writes the reply. The process must then exit with 0, or the host ignores it.
func (e Event) Decide(ctx context.Context, o gate.Options, w io.Writer) error {
	switch {
	case e.Err != nil:
		return e.answer(w, block, gate.Refuse("input", e.Err).String())
	case e.Shell == "" && e.Files == nil:
		return e.answer(w, pass, "")
	case e.Shell == "powershell":
		o.Shell = e.Shell
	}
	// The agent picks the event's folder, and must not leave the project's policy behind that way.
	if e.Host == Claude {
		o.Project = o.Env.Get("CLAUDE_PROJECT_DIR")
	}
	if e.installed {
		o.Project = cmp.Or(o.Project, o.Dir)
	}
	o.Dir = filepath.FromSlash(shell.Abs(o.Dir, e.Dir))
	var d gate.Decision
	if e.Files != nil {
		d = o.DecideFiles(e.Files)
	} else {
		d = o.Decide(ctx, e.Command)
	}
	if d.Excepted {
		return e.answer(w, approve, d.String())
	}
	return e.answer(w, [...]permission{rules.Allow: pass, rules.Ask: confirm, rules.Deny: block}[d.Effect], d.String())
}

func (e Event) answer(w io.Writer, p permission, reason string) error {
	// Codex runs the command after an ask or an allow, which it counts as a failed hook.
	if e.Host == Codex && p == confirm {
		p = block
	}
	if e.Host == Codex && p == approve {
		p = pass
	}
	if p == pass && !e.installed {
		return nil
	}
	type decision struct {
		Event      string     `json:"hookEventName"`
		Permission permission `json:"permissionDecision"`
		Reason     string     `json:"permissionDecisionReason"`
	}
	var reply struct {
		Decision decision `json:"hookSpecificOutput,omitzero"`
	}
	if p != pass {
		reply.Decision = decision{preToolUse, p, reason}
	}
	return json.NewEncoder(w).Encode(reply)
}

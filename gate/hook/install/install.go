// Package install puts the gate, or the skill that teaches seconder's loop,
// into a host, or a hook into git, and takes it out again. Its functions only
// plan: each returns a Change, and nothing is written before Change.Apply.
//
// All that is written is marked in place, so that removing it needs no record
// kept elsewhere. The package never makes a host trust a hook or a project:
// that is for the user to decide.
package install

import (
	"cmp"
	_ "embed" // for the skill
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"seconder/gate"
	"seconder/gate/hook"
	"seconder/gate/policy"
	"seconder/gate/rules"
	"seconder/internal/environ"
)

//go:embed skill.md
var skill string

// Target is a folder from which a host reads its settings.
type Target struct {
	Host    hook.Host
	Dir     string
	Project bool
}

// ForUser returns the folder that the host reads in every project.
func ForUser(host hook.Host, env environ.Vars) (Target, error) {
	variable, fallback := "CLAUDE_CONFIG_DIR", filepath.Join(env.Home(), ".claude")
	switch host {
	case hook.Codex:
		variable, fallback = "CODEX_HOME", filepath.Join(env.Home(), ".codex")
	case hook.OpenCode:
		variable, fallback = "OPENCODE_CONFIG_DIR", filepath.Join(env.ConfigHome(), "opencode")
	case hook.Pi:
		variable, fallback = "PI_CODING_AGENT_DIR", filepath.Join(env.Home(), ".pi", "agent")
	}
	dir := cmp.Or(env.Get(variable), fallback)
	if !filepath.IsAbs(dir) {
		return Target{}, fmt.Errorf("the settings folder %q is not an absolute path; set HOME or %s to one", dir, variable)
	}
	return Target{Host: host, Dir: dir}, nil
}

// ForProject returns the host's folder at the top of the repository that holds dir, or else in dir.
func ForProject(host hook.Host, dir string) Target {
	return Target{host, filepath.Join(gate.Top(dir), "."+string(host)), true}
}

// DefaultRole is Strict if the host has a global auto-mode-gate.json, and General otherwise.
func (t Target) DefaultRole(env environ.Vars) (rules.Role, error) {
	if !t.hasAdapter() {
		return rules.General, nil
	}
	file, err := policy.StrictFile(env, string(t.Host))
	if err != nil {
		return "", fmt.Errorf("%w; or name a role with --role", err)
	}
	if _, err := os.Lstat(file); errors.Is(err, fs.ErrNotExist) {
		return rules.General, nil
	}
	return rules.Strict, nil
}

// AddGate plans to have the host ask the binary, in that role, before each shell call.
func (t Target) AddGate(binary string, role rules.Role) (Change, error) {
	if err := checkLasting(binary); err != nil {
		return Change{}, err
	}
	if role == rules.Strict && !t.hasAdapter() {
		return Change{}, fmt.Errorf("%s has no auto-mode-gate.json, so the strict role would block every command; choose another role", t.Host)
	}
	command := []string{binary, "gate", "--hook", string(t.Host), "--role", string(role)}
	if !t.hasAdapter() {
		return plan(t.gateFile(), newEntry(t.Host, command, runtime.GOOS == "windows").add)
	}
	if role == rules.Strict {
		command = append(command, "--host", string(t.Host))
	}
	return plan(t.gateFile(), script.write(adapter(t.Host, command)))
}

func checkLasting(binary string) error {
	if strings.Contains(filepath.ToSlash(binary), "/go-build") {
		return errors.New("go run deletes its binary, and the hook would then block every command; use go install first")
	}
	return nil
}

// RemoveGate plans to undo AddGate.
func (t Target) RemoveGate() (Change, error) {
	if t.hasAdapter() {
		return plan(t.gateFile(), script.remove)
	}
	return plan(t.gateFile(), removeEntries)
}

// AddSkill plans to give the host the skill.
func (t Target) AddSkill() (Change, error) { return plan(t.skillFile(), markdown.write(skill)) }

// RemoveSkill plans to undo AddSkill.
func (t Target) RemoveSkill() (Change, error) { return plan(t.skillFile(), markdown.remove) }

// hasAdapter reports whether the host loads a JavaScript file, and has no hooks in its settings.
func (t Target) hasAdapter() bool { return t.Host == hook.OpenCode || t.Host == hook.Pi }

func (t Target) gateFile() string {
	switch t.Host {
	case hook.Claude:
		return filepath.Join(t.Dir, "settings.json")
	case hook.Codex:
		return filepath.Join(t.Dir, "hooks.json")
	case hook.OpenCode:
		return filepath.Join(t.Dir, "plugins", "seconder.js")
	default:
		return filepath.Join(t.Dir, "extensions", "seconder.js")
	}
}

func (t Target) skillFile() string { return filepath.Join(t.Dir, "skills", skillName, "SKILL.md") }

const skillName = "seconder"

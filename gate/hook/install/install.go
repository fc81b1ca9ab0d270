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

	"github.com/tidwall/gjson"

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

// A location says where a host keeps its settings.
type location struct {
	variable string // moves the user's folder
	folder   string // is the user's folder otherwise
	gateFile string // in a user's or a project's folder
}

func locationOf(host hook.Host, env environ.Vars) location {
	return map[hook.Host]location{
		hook.Claude:   {"CLAUDE_CONFIG_DIR", filepath.Join(env.Home(), ".claude"), "settings.json"},
		hook.Codex:    {"CODEX_HOME", filepath.Join(env.Home(), ".codex"), "hooks.json"},
		hook.OpenCode: {"OPENCODE_CONFIG_DIR", filepath.Join(env.ConfigHome(), "opencode"), "plugins/seconder.js"},
		hook.Pi:       {"PI_CODING_AGENT_DIR", filepath.Join(env.Home(), ".pi", "agent"), "extensions/seconder.js"},
	}[host]
}

// ForUser returns the folder that the host reads in every project.
func ForUser(host hook.Host, env environ.Vars) (Target, error) {
	l := locationOf(host, env)
	dir := cmp.Or(env.Get(l.variable), l.folder)
	if !filepath.IsAbs(dir) {
		return Target{}, fmt.Errorf("the settings folder %q is not an absolute path; set HOME or %s to one", dir, l.variable)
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

func (t Target) gateFile() string { return filepath.Join(t.Dir, locationOf(t.Host, nil).gateFile) }

func (t Target) skillFile() string { return filepath.Join(t.Dir, "skills", skillName, "SKILL.md") }

const skillName = "seconder"

// NextStep says what the user must do before an installed gate is in force.
func (t Target) NextStep() string {
	switch {
	case t.Host == hook.Codex:
		file, _ := read(t.gateFile()) // It has just been written.
		steps := append(codexFixes(file.Text), "start codex")
		if t.Project {
			steps = append(steps, "trust this folder")
		}
		return "It is NOT in force until you " + strings.Join(steps, ", ") + " and trust the hook in /hooks."
	case t.Host == hook.Pi && t.Project:
		return "It is NOT in force until you start pi in the project's top folder and trust the project."
	case t.Host == hook.Claude && t.Project:
		return "Restart claude to put it in force. It holds only when claude starts in the project's top folder."
	case t.Host == hook.OpenCode:
		return "Restart opencode, and its background service if one runs, to put it in force."
	}
	return fmt.Sprintf("Restart %s to put it in force.", t.Host)
}

// codexFixes lists what the user must change in hooks.json, which Codex would otherwise ignore whole.
func codexFixes(text string) (fixes []string) {
	text, marked := strings.CutPrefix(text, bom)
	if marked {
		fixes = append(fixes, "save hooks.json without its byte-order mark")
	}
	gjson.Parse(text).ForEach(func(key, _ gjson.Result) bool {
		if key.Str != "hooks" && key.Str != "description" {
			fixes = append(fixes, fmt.Sprintf("remove the key %q from hooks.json", key.Str))
		}
		return true
	})
	return fixes
}

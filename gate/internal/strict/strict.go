// Package strict is the role that allows next to nothing: one read-only command
// of literal words, whose program is named by a trusted path. It keeps Auto Mode
// Gate's policy and codes. Call Gate.Decide.
//
// It does not limit what an allowed program reads, nor check the file at a trusted path.
package strict

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"seconder/gate/policy"
	"seconder/gate/rules"
	"seconder/gate/shell"
)

// MaxBytes is the length of the longest command that is read.
const MaxBytes = 4096

// Ask puts a prompt to a host's model, named PROVIDER/ID, with no tools.
type Ask func(ctx context.Context, model, prompt string) (answer string, err error)

// A Gate is the strict role under a policy.
type Gate struct {
	Policy *policy.Strict
	Ask    Ask // nil if there is no host
}

// A ruling is a stable code, and a reason for the model.
type ruling struct{ code, reason string }

const (
	safe         = "AMG_ALLOW_SAFE_COMMAND"
	dangerous    = "AMG_DENY_DANGEROUS_COMMAND"
	ambiguous    = "AMG_DENY_AMBIGUOUS"
	unknownShell = "AMG_DENY_UNKNOWN_ACTION"
	invalidInput = "AMG_DENY_INVALID_INPUT"
	internal     = "AMG_DENY_INTERNAL_ERROR"
)

// effect returns allow or deny.
func (r ruling) effect() string { return strings.ToLower(strings.Split(r.code, "_")[1]) }

// A logLine has Auto Mode Gate's field names. It holds only words from fixed lists: no command, path or answer of a model.
type logLine struct {
	Host    string `json:"host"`          // opencode, pi or unknown
	Tool    string `json:"tool"`          // shell
	Shell   string `json:"shell"`         // bash, powershell, cmd or unknown
	Verdict string `json:"policyVerdict"` // of the rules alone: allow, deny or ambiguous
	Effect  string `json:"effect"`        // allow or deny
	Code    string `json:"code"`
	Source  string `json:"source"` // deterministic or judge
	Mode    string `json:"mode"`
	Blocked bool   `json:"blocked"`
}

// appendTo makes one write, so that the lines of gates that run at once do not mix.
func (l logLine) appendTo(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(l), file.Close())
}

// Decide applies the rules, then the judge, the log and the mode.
func (g Gate) Decide(ctx context.Context, line string) rules.Decision {
	p := g.Policy
	enforce := p.Mode == policy.Enforce
	r, query := g.assess(line)
	log := logLine{
		Host: cmp.Or(p.Host, "unknown"), Tool: "shell", Shell: cmp.Or(p.Shell, "unknown"), Verdict: r.effect(), Source: "deterministic", Mode: p.Mode,
	}
	if r.code == ambiguous {
		log.Verdict = "ambiguous"
	}
	if query != nil && enforce {
		r, log.Source = g.judge(ctx, *query), "judge"
	}
	log.Effect, log.Code, log.Blocked = r.effect(), r.code, enforce && r.effect() == "deny"
	if p.LogPath != "" {
		if err := log.appendTo(p.LogPath); err != nil {
			r = ruling{internal, fmt.Sprintf("the decision log cannot be written: %v; make its folder, or change logPath", err)}
		}
	}
	d := rules.Decision{Effect: rules.Allow, Rule: r.code, Reason: r.code + ": " + r.reason}
	if r.effect() == "deny" && enforce {
		d.Effect = rules.Deny
	} else if r.effect() == "deny" {
		d.Reason = fmt.Sprintf("mode is %s, so this is not blocked: %s", p.Mode, d.Reason)
	}
	return d
}

// assess applies the rules. It returns a query if the judge may overrule them.
func (g Gate) assess(line string) (ruling, *query) {
	i := slices.IndexFunc(dialects, func(d dialect) bool { return d.name == g.Policy.Shell })
	if i < 0 {
		return ruling{unknownShell, `no shell is set; add "shell" to the global auto-mode-gate.json, or give --shell`}, nil
	}
	if len(line) > MaxBytes {
		return ruling{invalidInput, fmt.Sprintf("the command is over the limit of %d bytes", MaxBytes)}, nil
	}
	dialect := dialects[i]
	words, literal, err := dialect.split(line)
	if err != nil {
		return ruling{invalidInput, err.Error()}, nil
	}
	if len(words) == 0 {
		words, literal = []string{""}, false
	}
	name, args := program(words[0]), words[1:]
	operation := ""
	if name == "git" && len(args) > 0 {
		operation = args[0]
	}
	switch {
	case shell.Listed(dialect.harmful, name), shell.Listed(gitWrites, operation), harmfulOption(name, args):
		return ruling{dangerous, "this command writes, uses the network or starts other programs"}, nil
	case !literal:
		return ruling{ambiguous, "only one simple command of literal words is allowed, with no operator, redirect, glob or expansion"}, nil
	case !slices.Contains(g.Policy.Trusted, words[0]):
		return ruling{ambiguous, "the program must be named by an absolute path in trustedExecutablePaths"}, nil
	case shell.Listed(dialect.readOnly, name), operation == "rev-parse":
		return ruling{safe, "a trusted program that only reads"}, nil
	}
	return ruling{ambiguous, "this use of the program is not known to be read-only"}, describe(dialect.name, operation, args)
}

const gitWrites = "add apply checkout cherry-pick clean commit merge mv push rebase reset restore revert rm stash switch tag"

func harmfulOption(name string, args []string) bool {
	options := ""
	switch name {
	case "git":
		options = "--ext-diff --output --textconv"
	case "find":
		options = "-delete -exec -execdir -fls -fprint -fprint0 -fprintf -ok -okdir"
	}
	return slices.ContainsFunc(args, func(arg string) bool {
		option, _, _ := strings.Cut(strings.ToLower(arg), "=")
		return shell.Listed(options, option)
	})
}

// program returns the name of the program at a path of any system.
func program(path string) string {
	name := strings.ToLower(path[strings.LastIndexAny(path, `/\`)+1:])
	if i := strings.LastIndex(name, "."); i > 0 && shell.Listed("bat cmd com exe", name[i+1:]) {
		return name[:i]
	}
	return name
}

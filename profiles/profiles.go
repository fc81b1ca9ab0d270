// Package profiles makes the complete OpenCode configuration of one run. New is
// pure, and reads nothing: no key of the user's can get into a profile.
//
// A profile is the first of three layers. It matches text, so it stops neither
// a reworded command nor a link out of the checkout; the gate and the sandbox do.
package profiles

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/tidwall/pretty"
	"github.com/tidwall/sjson"

	"seconder/gate/rules"
	"seconder/internal/secret"
)

// Options are all that one profile has and another has not.
type Options struct {
	Write   bool // the agent gets the tools that edit files
	Execute bool // it may give the shell any command, not only those that read
	// Agent must be unique to the run. OpenCode then fails, rather than going on
	// under the user's permissions, if it ever runs the session without the profile.
	Agent  string
	Shell  string // the program that is given every shell call
	Plugin string // the folder of the runner's own plugin, if there is one
	System string // the system prompt
	Exempt secret.Exempt
}

type agent struct {
	Mode        string `json:"mode"`
	System      string `json:"system,omitempty"`
	Permissions []rule `json:"permissions"`
}

// An empty list of plugins or servers would be merged with any other, and remove nothing.
// OpenCode 2.2 has shorter names for these, such as "plugin.use", which 2.1 silently ignores.
var policies = []rule{{"integration.use", "plugin:*", deny}, {"integration.use", "mcp:*", deny}, {"integration.use", "skill:*", deny}}

// removed are the parts of OpenCode itself that a run goes without. A wildcard
// would not do for the tools: some are offered whatever the permissions say.
var removed = []string{
	// They bring in instructions, or start programs.
	"-opencode.config.instruction", "-opencode.config.reference", "-opencode.config.mcp", "-opencode.config.formatter",
	"-opencode.config.skill", "-opencode.config.compatibility", "-opencode.config.command", "-opencode.skill",
	"-opencode.vcs.git", "-opencode.vcs.hg",
	// They send requests of their own.
	"-opencode.warming", "-opencode.goal", "-opencode.provider.lmstudio", "-opencode.provider.ollama", "-opencode.provider.vllm",
	// They are tools that no role has.
	"-opencode.tools", "-opencode.tools.mcp-resources", "-opencode.browser", "-opencode.tool.skill", "-opencode.tool.subagent",
	"-opencode.tool.question", "-opencode.tool.webfetch", "-opencode.tool.websearch", "-opencode.tool.schedule",
	"-opencode.tool.artifact", "-opencode.tool.image-generate", "-opencode.tool.todo",
}

// New returns the profile as indented JSON, for OPENCODE_CONFIG_CONTENT.
func New(o Options) ([]byte, error) {
	own := []setting{
		{"shell", o.Shell},
		{"agents", map[string]agent{o.Agent: {"primary", o.System, permissions(o)}}},
		{"agents.title.disabled", true}, // It would send the prompt to a smaller model.
	}
	if o.Plugin != "" {
		own = append(own, setting{"plugins.-1", o.Plugin}, setting{"policies.-1", rule{"integration.use", "plugin:" + o.Plugin, allow}})
	}
	return compose(own...)
}

// Idle is what all profiles share, for a start of OpenCode that runs no agent.
func Idle() []byte {
	profile, _ := compose() // Its settings are constants.
	return profile
}

type setting struct {
	path  string
	value any
}

func compose(own ...setting) (profile []byte, err error) {
	shared := []setting{
		{"share", "disabled"},
		{"update", "disable"},
		{"snapshots", false},
		{"formatter", false},
		{"lsp", false},                                // A language server runs code of the repository's.
		{"compaction.auto", false},                    // The model would judge a summary. Too long a conversation is an error instead.
		{"experimental.portable_shell_scanner", true}, // OpenCode 2.1 then splits a line as later ones do.
		{"policies", policies},
		{"plugins", removed},
	}
	for _, s := range append(shared, own...) {
		if profile, err = sjson.SetBytes(profile, s.path, s.value); err != nil {
			return nil, fmt.Errorf("set %s in the profile: %w", s.path, err)
		}
	}
	return Literal(pretty.PrettyOptions(profile, &pretty.Options{Width: 120, Indent: "  "})), nil
}

// Literal rewrites JSON so that OpenCode, which expands {env:NAME} and
// {file:PATH} anywhere in a configuration, reads every string as it stands.
func Literal(config []byte) []byte {
	for _, reference := range []string{"env:", "file:"} {
		config = bytes.ReplaceAll(config, []byte("{"+reference), []byte(`\u007b`+reference))
	}
	return config
}

// rule is one of OpenCode's permissions or policies. The last match wins, and
// a * in the resource matches slashes too.
type rule struct {
	Action   string `json:"action"`
	Resource string `json:"resource"`
	Effect   effect `json:"effect"`
}

type effect string

const (
	allow effect = "allow"
	deny  effect = "deny"
)

func permissions(o Options) []rule {
	// The first rule also takes back what OpenCode allows every agent: its own
	// folders, which hold keys and plugins. Nothing is left to ask about.
	list := []rule{{"*", "*", deny}, {"glob", "*", allow}, {"grep", "*", allow}}
	list = append(list, files("read", o.Exempt)...)
	if o.Write {
		list = append(list, files("edit", o.Exempt)...)
		list = append(list, named("edit", deny, ".git", ".git/*")...)
	}
	if o.Execute {
		return append(list, shell(rules.Builder)...)
	}
	return append(list, shell(rules.Reviewer)...)
}

// files allows the action on every file of the checkout but its env files.
func files(action string, exempt secret.Exempt) []rule {
	list := []rule{{action, "*", allow}}
	list = append(list, named(action, deny, secret.EnvNames...)...)
	list = append(list, named(action, allow, secret.Samples...)...)
	for _, glob := range exempt {
		if strings.Contains(glob, "/") {
			list = append(list, rule{action, glob, allow})
		} else {
			list = append(list, named(action, allow, glob)...)
		}
	}
	return list
}

// named makes rules for these names in any folder.
func named(action string, e effect, globs ...string) []rule {
	var list []rule
	for _, glob := range globs {
		list = append(list, rule{action, glob, e})
		if !strings.HasPrefix(glob, "*") {
			list = append(list, rule{action, "*/" + glob, e})
		}
	}
	return list
}

func shell(role rules.Role) []rule {
	var list []rule
	for _, pattern := range rules.ShellPatterns(role) {
		e := deny
		if pattern.Allow {
			e = allow
		}
		list = append(list, rule{"shell", pattern.Glob, e})
	}
	// No program can be given a NUL, and OpenCode waits for ever once it has tried.
	return append(list, rule{"shell", "*\x00*", deny})
}

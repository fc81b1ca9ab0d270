package profiles

import (
	"strings"

	"seconder/gate/rules"
	"seconder/internal/secret"
)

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

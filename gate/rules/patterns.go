package rules

import (
	"strings"

	"seconder/gate/shell"
)

// A Pattern is a rule of OpenCode's profile: a glob on the text of one simple
// command, in which a final " *" also matches nothing.
type Pattern struct {
	Glob  string
	Allow bool
}

// ShellPatterns returns a role's rules for OpenCode's profile, of which the
// last that matches wins. Globs cannot tell all that the gate does, so they
// deny only part of what it denies, and nothing that it allows.
func ShellPatterns(role Role) []Pattern {
	switch role {
	case Reviewer:
		return reviewerPatterns()
	case Builder, General:
		return denialPatterns(role)
	default:
		return []Pattern{{"*", false}}
	}
}

func denialPatterns(role Role) []Pattern {
	patterns := []Pattern{{"*", true}}
	for r := range allRules {
		if !shell.Listed(r.roles, string(role)) {
			continue
		}
		for _, f := range r.common {
			names, subcommands, _ := strings.Cut(string(f), separator)
			for name := range strings.FieldsSeq(names) {
				if subcommands == "" {
					patterns = append(patterns, Pattern{name + " *", false})
				}
				for subcommand := range strings.FieldsSeq(subcommands) {
					patterns = append(patterns, Pattern{name + " " + subcommand + " *", false})
				}
			}
		}
	}
	for option := range strings.FieldsSeq(helpOptions) {
		patterns = append(patterns, Pattern{"* " + option + " *", true})
	}
	return append(patterns, Pattern{"git * -h *", true})
}

func reviewerPatterns() []Pattern {
	patterns := []Pattern{{"*", false}}
	for _, a := range reviewerGit {
		for name := range strings.FieldsSeq(a.names) {
			for _, start := range []string{"git ", "git " + noPager + " ", "git -C * ", "git " + noPager + " -C * ", "/usr/bin/git "} {
				patterns = append(patterns, Pattern{start + name + " *", true})
			}
		}
	}
	for _, a := range readers {
		for name := range strings.FieldsSeq(a.names) {
			if name != "git" {
				patterns = append(patterns, Pattern{name + " *", true}, Pattern{"/usr/bin/" + name + " *", true})
			}
		}
	}
	for _, text := range hazards {
		patterns = append(patterns, Pattern{"git *" + text + "*", false})
	}
	return patterns
}

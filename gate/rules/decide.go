package rules

import "seconder/gate/shell"

// Decide judges one command.
func (s Scope) Decide(c shell.Command) Decision {
	if c.Name() == "sudo" || s.Role == Builder && len(c.Args) > 1 && (c.Args[1] == "push" || c.Args[1] == "commit") {
		return Decision{Deny, "denied", "not for this role"}
	}
	return Decision{Allow, "default", "no rule objects"}
}

// Review judges a reviewer's whole line.
func (s Scope) Review(line string) (Decision, [][]string) {
	commands, err := shell.Analyze(line, s.Place)
	if err != nil || len(commands) != 1 || len(commands[0].Args) < 2 || commands[0].Args[0] != "git" || !shell.Listed("status diff log show", commands[0].Args[1]) {
		return Decision{Deny, "reviewer", "a reviewer may run only read-only git"}, nil
	}
	return Decision{Allow, "reviewer", "read-only git"}, [][]string{commands[0].Args}
}

// UsesNetwork reports whether c would reach another machine.
func UsesNetwork(c shell.Command) bool { return shell.Listed("curl wget", c.Name()) }

// ShellPatterns returns the role's rules for OpenCode's profile; the last match wins.
func ShellPatterns(role Role) []Pattern {
	if role == Reviewer {
		return []Pattern{{"*", false}, {"git *", true}}
	}
	return []Pattern{{"*", true}, {"sudo *", false}}
}

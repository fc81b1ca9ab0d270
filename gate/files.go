package gate

import (
	"path/filepath"
	"strings"

	"seconder/gate/rules"
	"seconder/gate/shell"
	"seconder/internal/realpath"
)

// DecideFiles returns the Decision on what a host's file tool would read and
// write. Only the role's rules apply: exceptions and the judge are about command lines.
func (o Options) DecideFiles(accesses []shell.Access) (d Decision) {
	defer denyOnPanic(&d)
	g, err := o.open()
	if err != nil {
		return Refuse("policy", err)
	}
	if g.Role == rules.Strict {
		return d
	}
	// The content is not looked at, so it is unknown.
	command := shell.Command{Dir: filepath.ToSlash(g.Place.Dir), Output: shell.Unknown}
	for _, access := range accesses {
		if g.Role == rules.Reviewer && access.Mode != shell.Read {
			return Decision{Decision: deny("reviewer", "a reviewer changes no file; say in your answer what should change")}
		}
		if rest, ok := strings.CutPrefix(access.Target, "~/"); ok {
			access.Target = filepath.Join(g.Place.Home, rest)
		}
		// A link must not hide a secret file, nor a secret's name what it leads to.
		reached := access
		reached.Target = realpath.Of(realpath.From(g.Place.Dir, access.Target))
		command.Accesses = append(command.Accesses, access, reached)
	}
	if g.Role == rules.Reviewer {
		g.Role = rules.General // It may read what anybody may.
	}
	return Decision{Decision: g.ruleOn(command, false)}
}

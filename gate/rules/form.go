package rules

import (
	"slices"
	"strings"

	"seconder/gate/shell"
)

// A form describes commands, as lists of words between colons. The first list
// holds the program's names, and each further list is a condition:
//
//	install add   the next operand is one of these
//	! list show   there is a next operand, and it is none of these
//	?             there is a next operand
//	.             there is no next operand
//	* deploy      one of the operands is one of these
//	-f --force    one of these options is given
//	! -n          none of these options is given
//
// So "git: stash: ! list show" is git stash with any other subcommand.
type form string

const separator = ": "

// names reports whether the form is about the named program. A name such as
// mkfs.ext4 counts as mkfs.*.
func (f form) names(program string) bool {
	names, _, _ := strings.Cut(string(f), separator)
	family, _, dotted := strings.Cut(program, ".")
	return shell.Listed(names, program) || dotted && shell.Listed(names, family+".*")
}

// match tests the conditions, and says how many operands they have used.
func (f form) match(a shell.Arguments) (used int, v answer) {
	v = yes
	for _, condition := range strings.Split(string(f), separator)[1:] {
		list, negated := strings.CutPrefix(condition, "! ")
		var holds bool
		switch next := a.Operand(used); {
		case list[0] == '-':
			holds = a.Has(list) != negated
		case list[0] == '*':
			holds = slices.ContainsFunc(a.Operands, func(operand string) bool { return shell.Listed(list[1:], operand) })
		case list == ".":
			holds = used == len(a.Operands)
		case used < len(a.Operands):
			used++
			holds = list == "?" || shell.Listed(list, next) != negated
			if list != "?" && strings.HasPrefix(next, shell.Unknown) {
				holds, v = true, maybe
			}
		}
		if !holds {
			return 0, no
		}
	}
	return used, v
}

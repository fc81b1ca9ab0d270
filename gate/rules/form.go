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
//	~ drop purge  the subcommand, at any depth, has one of these verbs: see call.hasVerb
//	-f --force    one of these options is given
//	! -n          none of these options is given
//
// So "git: stash: ! list show" is git stash with any other subcommand.
type form string

const separator = ": "

// names reports whether the form is about the named program. A name such as
// mkfs.ext4 counts as mkfs.*.
func (f form) names(program string) bool {
	family, _, dotted := strings.Cut(program, ".")
	if !strings.Contains(string(f), family) { // Each command meets hundreds of forms, and most end here.
		return false
	}
	names, _, _ := strings.Cut(string(f), separator)
	return shell.Listed(names, program) || dotted && shell.Listed(names, family+".*")
}

// match tests the conditions, and says how many operands they have used.
func (f form) match(c *call) (used int, v answer) {
	a, v := c.args, yes
	for _, condition := range strings.Split(string(f), separator)[1:] {
		list, negated := strings.CutPrefix(condition, "! ")
		var holds bool
		switch next := a.Operand(used); {
		case list[0] == '-':
			holds = a.Has(list) != negated
		case list[0] == '*':
			holds = slices.ContainsFunc(a.Operands, func(operand string) bool { return shell.Listed(list[1:], operand) })
		case list[0] == '~':
			holds = c.hasVerb(list[1:])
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

// harmlessVerbs end the search for a verb: the words after one are names.
const harmlessVerbs = `get list ls describe show view status info inspect explain help can-i tail read cat find query generate g new create add
	put set cp copy upload download comment edit install test cache components extension plugins`

// hasVerb looks through the leading words for one of verbs, whole or as part of
// a subcommand such as delete-bucket or db:drop. It needs no list of the program's options.
func (c *call) hasVerb(verbs string) bool {
	begun := false // From the first subcommand on, the word after an option is taken for its value.
	for i, word := range c.words[:min(len(c.words), maxLeadingWords)] {
		parts := strings.FieldsFunc(strings.ToLower(word), func(r rune) bool { return strings.ContainsRune("-_:", r) })
		switch {
		case word == "--":
			return false
		case len(parts) == 0 || word[0] == '-' || strings.ContainsAny(word, "/.= ") || begun && c.followsOption(i):
		case shell.Listed(verbs, word):
			return true
		case c.followsOption(i): // It may be that option's value.
		case shell.Listed(harmlessVerbs, parts[0]):
			return false
		case slices.ContainsFunc(parts, shell.OneOf(verbs)):
			return true
		default:
			begun = true
		}
	}
	return false
}

// maxLeadingWords is how far into its arguments a program's subcommand, or the command that it wraps, is looked for.
const maxLeadingWords = 16

func (c *call) followsOption(i int) bool {
	const flags = "-- -y --yes --force -q --quiet --debug --verbose --json"
	return i > 0 && strings.HasPrefix(c.words[i-1], "-") && !strings.Contains(c.words[i-1], "=") && !shell.Listed(flags, c.words[i-1])
}

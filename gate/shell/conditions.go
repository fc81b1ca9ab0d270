package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Both sides of a branch are followed, with one exception. Many scripts offer
// several tasks, as in "dev.sh test" and "dev.sh publish", so a branch that a
// script's own arguments rule out is left alone.

// fromArguments reports whether node's value depends on arguments, and on no
// other variable and no command.
func (w *walker) fromArguments(node syntax.Node) bool {
	uses, pure := false, w.inScript && !w.looping
	syntax.Walk(node, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst, *syntax.ArithmExp, *syntax.ExtGlob:
			pure = false
		case *syntax.ParamExp:
			name := ""
			if node.Param != nil {
				name = node.Param.Value
			}
			uses = true
			pure = pure && (Listed("1 2 3 4 5 6 7 8 9", name) || w.lookup(copyOfArgument+name) != nil && w.scalar(copyOfArgument+name) == w.scalar(name))
		}
		return pure
	})
	return uses && pure
}

// copyOfArgument starts the name under which a variable's value is kept a
// second time, if it came from an argument.
const copyOfArgument = "argument "

// exact reports whether a word stands for nothing but itself.
func exact(word string) bool { return !strings.ContainsAny(word, "*?[\\"+Unknown) }

// settled returns the outcome of a test such as [ "$1" = x ], if the arguments settle it.
func (w *walker) settled(condition []*syntax.Stmt) (holds, ok bool) {
	if len(condition) != 1 || condition[0].Cmd == nil {
		return false, false
	}
	var words []string
	switch cmd := condition[0].Cmd.(type) {
	case *syntax.CallExpr:
		if len(cmd.Args) > 0 && cmd.Args[0].Lit() == "[" && w.fromArguments(cmd) {
			words = w.fields(cmd.Args[1:max(1, len(cmd.Args)-1)])
		}
	case *syntax.TestClause:
		if w.fromArguments(cmd) {
			words = w.testWords(cmd.X)
		}
	}
	switch {
	case slices.ContainsFunc(words, func(word string) bool { return !exact(word) }):
		return false, false
	case len(words) == 2 && Listed("-z -n", words[0]):
		holds = (words[1] == "") == (words[0] == "-z")
	case len(words) == 3 && Listed("= == !=", words[1]):
		holds = (words[0] == words[2]) == (words[1] != "!=")
	default:
		return false, false
	}
	return holds != condition[0].Negated, true
}

// testWords returns a simple test between [[ and ]] as [ would be given it.
func (w *walker) testWords(test syntax.TestExpr) []string {
	switch test := test.(type) {
	case *syntax.Word:
		return []string{w.value(test)}
	case *syntax.UnaryTest:
		return append([]string{test.Op.String()}, w.testWords(test.X)...)
	case *syntax.BinaryTest:
		return slices.Concat(w.testWords(test.X), []string{test.Op.String()}, w.testWords(test.Y))
	}
	return []string{Unknown}
}

// oneOf follows bodies of which one will run, or none unless they are exhaustive.
func (w *walker) oneOf(bodies [][]*syntax.Stmt, exhaustive bool) {
	if !exhaustive {
		bodies = append(bodies, nil)
	}
	w.branch(len(bodies), func(i int) { w.stmts(bodies[i]) })
}

func (w *walker) ifClause(clause *syntax.IfClause) {
	var bodies [][]*syntax.Stmt
	exhaustive := false
	for ; clause != nil && !exhaustive; clause = clause.Else {
		w.stmts(clause.Cond)
		holds, ok := w.settled(clause.Cond)
		if holds || !ok {
			bodies = append(bodies, clause.Then)
		}
		exhaustive = holds || len(clause.Cond) == 0
	}
	w.oneOf(bodies, exhaustive)
}

func (w *walker) caseClause(clause *syntax.CaseClause) {
	subject := w.value(clause.Word)
	known := w.fromArguments(clause.Word) && exact(subject) && !strings.Contains(subject, "/")
	var bodies [][]*syntax.Stmt
	exhaustive := false
	for _, item := range clause.Items {
		possible := !known
		for _, word := range item.Patterns {
			pattern := w.value(word)
			literal := word.Lit() != "" && !strings.ContainsAny(word.Lit(), `[\`) || exact(pattern)
			matches, _ := path.Match(pattern, subject) // A literal pattern is well formed.
			possible = possible || matches || !literal
			exhaustive = exhaustive || item.Op == syntax.Break && (word.Lit() == "*" || known && literal && matches)
		}
		if possible {
			bodies = append(bodies, item.Stmts)
			known = known && item.Op == syntax.Break
		}
		if exhaustive && known {
			break
		}
	}
	w.oneOf(bodies, exhaustive)
}

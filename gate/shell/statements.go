package shell

import (
	"fmt"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

func (w *walker) stmts(list []*syntax.Stmt) {
	for _, s := range list {
		w.stmt(s)
		w.allowForFailure()
	}
}

func (w *walker) stmt(s *syntax.Stmt) {
	defer w.leave()
	if !w.enter() {
		return
	}
	var names []string
	switch s.Cmd.(type) {
	case *syntax.CallExpr, *syntax.DeclClause:
		names = appendNames([]string{folder}, s.Cmd)
	}
	for _, r := range s.Redirs {
		names = appendNames(append(names, folder), r)
	}
	run := func() { w.fork(names, func() { w.redirected(s) }) }
	if s.Background {
		w.spawn(run)
	} else {
		run()
	}
}

// spawn runs body as a process beside the shell.
func (w *walker) spawn(body func()) {
	w.spawns++
	w.isolated(body)
	w.spawns--
}

func (w *walker) command(cmd syntax.Command) {
	switch cmd := cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		w.call(cmd)
	case *syntax.DeclClause:
		w.declare(cmd)
	case *syntax.Block:
		w.stmts(cmd.Stmts)
	case *syntax.Subshell:
		w.isolated(func() { w.stmts(cmd.Stmts) })
	case *syntax.BinaryCmd:
		if isPipe(cmd.Op) {
			w.pipeline(flatten(cmd))
		} else {
			w.andOr(flatten(cmd))
		}
	case *syntax.IfClause:
		w.ifClause(cmd)
	case *syntax.CaseClause:
		w.caseClause(cmd)
	case *syntax.WhileClause:
		w.repeat(func() { w.stmts(cmd.Cond); w.stmts(cmd.Do) })
	case *syntax.ForClause:
		w.forClause(cmd)
	case *syntax.FuncDecl:
		w.define(cmd)
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			w.stmt(cmd.Stmt)
		}
	case *syntax.CoprocClause:
		w.spawn(func() { w.stmt(cmd.Stmt) })
	case *syntax.TestClause, *syntax.ArithmCmd, *syntax.LetClause:
		w.substitutions(cmd)
	default:
		w.fail(fmt.Errorf("the gate does not know the construct %T; write the command another way", cmd))
	}
}

func isPipe(op syntax.BinCmdOperator) bool { return op == syntax.Pipe || op == syntax.PipeAll }

// A link is a statement in a pipeline or list, and the operator before it.
type link struct {
	op   syntax.BinCmdOperator
	stmt *syntax.Stmt
}

// flatten undoes the nesting that the parser gives a long pipeline or list.
func flatten(cmd *syntax.BinaryCmd) []link {
	var links []link
	for {
		links = append(links, link{cmd.Op, cmd.Y})
		left, ok := cmd.X.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(left.Op) != isPipe(cmd.Op) || len(cmd.X.Redirs) > 0 {
			links = append(links, link{stmt: cmd.X})
			slices.Reverse(links)
			return links
		}
		cmd = left
	}
}

func (w *walker) pipeline(links []link) {
	defer w.restore(w.frame)
	for _, l := range links {
		w.stdin = w.capture(func() { w.spawn(func() { w.stmt(l.stmt) }) })
	}
	w.print(w.stdin)
}

// andOr follows a list. What stands after && sees the effects of all before it,
// but the statements after the list cannot rely on any but the first.
func (w *walker) andOr(links []link) {
	defer w.restore(w.frame)
	w.tested = true
	w.stmt(links[0].stmt)
	if holds, ok := w.settled([]*syntax.Stmt{links[0].stmt}); ok && len(links) == 2 && holds == (links[1].op == syntax.OrStmt) {
		return
	}
	for rest := links[1:]; len(rest) > 0; {
		n := 1
		for rest[0].op == syntax.AndStmt && n < len(rest) && rest[n].op == syntax.AndStmt {
			n++
		}
		if rest[0].op == syntax.OrStmt && leaves(rest[0].stmt) {
			w.put(folderOnFail, variable{})
		} else if rest[0].op == syntax.OrStmt {
			w.allowForFailure()
		}
		w.maybe(func() {
			if rest[0].op == syntax.OrStmt {
				defer w.restore(w.frame)
				w.stdout = &stream{} // A fallback prints instead of what came before, not after it.
			}
			for _, l := range rest[:n] {
				w.stmt(l.stmt)
			}
		})
		rest = rest[n:]
	}
}

// repeat follows a loop of unknown length twice, so that its body also meets
// what the body has changed.
func (w *walker) repeat(body func()) {
	defer w.restore(w.frame)
	w.looping = true
	twice := w.multiply(2)
	w.maybe(body)
	if twice {
		w.maybe(body)
	}
}

func (w *walker) forClause(clause *syntax.ForClause) {
	loop, ok := clause.Loop.(*syntax.WordIter)
	if !ok {
		w.substitutions(clause.Loop)
		w.repeat(func() { w.stmts(clause.Do) })
		return
	}
	items := w.fields(loop.Items)
	if !loop.InPos.IsValid() {
		items = w.lookup("@")
	}
	defer w.restore(w.frame)
	if w.looping = true; len(items) == 0 || !w.multiply(len(items)) {
		items = []string{Unknown}
	}
	for _, item := range items {
		w.set(loop.Name.Value, item)
		w.stmts(clause.Do)
	}
}

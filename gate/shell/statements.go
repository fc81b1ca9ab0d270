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
			w.pipeline(flatten(&syntax.Stmt{Cmd: cmd}, true))
		} else {
			w.andOr(flatten(&syntax.Stmt{Cmd: cmd}, false))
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

// flatten returns the parts of a pipeline, or else of a list, which the parser nests. Any other statement is one part.
func flatten(s *syntax.Stmt, pipes bool) (links []link) {
	for {
		cmd, ok := s.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(cmd.Op) != pipes || len(s.Redirs) > 0 {
			links = append(links, link{stmt: s})
			slices.Reverse(links)
			return links
		}
		links, s = append(links, link{cmd.Op, cmd.Y}), cmd.X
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
	w.inAndOr = true
	w.stmt(links[0].stmt)
	if holds, ok := w.settled([]*syntax.Stmt{links[0].stmt}); ok && len(links) == 2 && holds == (links[1].op == syntax.OrStmt) {
		return
	}
	for rest := links[1:]; len(rest) > 0; {
		if rest[0].op == syntax.OrStmt {
			w.fallback(rest[0].stmt)
			rest = rest[1:]
			continue
		}
		w.maybe(func() {
			for ; len(rest) > 0 && rest[0].op == syntax.AndStmt; rest = rest[1:] {
				w.stmt(rest[0].stmt)
			}
		})
	}
}

// fallback follows a statement after ||. It prints instead of what came before, so its output is dropped.
func (w *walker) fallback(s *syntax.Stmt) {
	if exits(s) {
		w.put(folderOnFail, variable{})
	}
	w.allowForFailure()
	w.maybe(func() { w.capture(func() { w.stmt(s) }) })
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

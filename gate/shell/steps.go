package shell

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Step is a pipeline, or a list in parentheses, with the operator before it.
type Step struct {
	After    string // "&&", "||", or "" if the step always runs
	Pipeline []Simple
	Group    []Step
}

// A Simple is a command of literal words.
type Simple struct {
	Args           []string
	Globs          []int // the Args that a shell would match against files
	Stdout, Stderr Stream
}

// A Stream says where an output goes.
type Stream int

// The streams.
const (
	Usual Stream = iota
	Dropped
	Joined // stderr goes where stdout does
)

var errNotPlain = errors.New("the line has more than plain commands joined by |, &&, || and ;. " +
	"Write it with no loop, variable or &; a reader takes several files, and xargs works")

// Steps takes apart a line of literal words, which can be run with no shell. It expands
// braces, leaves globs as written, and turns the redirect <FILE into cat FILE |.
func Steps(line string) ([]Step, error) {
	if len(line) > MaxBytes {
		return nil, errLength()
	}
	file, err := syntax.NewParser().Parse(depthGuard{strings.NewReader(line)}, "")
	if err != nil {
		return nil, parseError(err)
	}
	w := new(Analyzer).walker(Unknown)
	w.text = line
	steps := w.steps(file.Stmts)
	return steps, w.err
}

func (w *walker) steps(stmts []*syntax.Stmt) (steps []Step) {
	for _, s := range stmts {
		for _, l := range flatten(s, false) {
			step := Step{After: map[syntax.BinCmdOperator]string{syntax.AndStmt: "&&", syntax.OrStmt: "||"}[l.op]}
			if group, ok := l.stmt.Cmd.(*syntax.Subshell); ok && len(l.stmt.Redirs) == 0 {
				step.Group = w.steps(group.Stmts)
			} else {
				for _, part := range flatten(l.stmt, true) {
					step.Pipeline = w.appendSimple(step.Pipeline, part)
				}
			}
			if steps = append(steps, step); s.Background || l.stmt.Negated {
				w.fail(errNotPlain)
			}
		}
	}
	if steps == nil {
		w.fail(errors.New("the line has no command; give one"))
	}
	return steps
}

func (w *walker) appendSimple(pipeline []Simple, l link) []Simple {
	call, ok := l.stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns) > 0 || w.err != nil {
		w.fail(errNotPlain)
		return nil
	}
	if l.op == syntax.PipeAll {
		pipeline[len(pipeline)-1].Stderr = Joined
	}
	c := w.literalWords(nil, call.Args...)
	for _, r := range l.stmt.Redirs {
		redirect := r.Op.String() + r.Word.Lit()
		if r.N != nil && r.N.Value != "1" {
			redirect = r.N.Value + redirect
		}
		switch {
		case redirect == "2>&1":
			c.Stderr = Joined
		case redirect == "2>/dev/null":
			c.Stderr = Dropped
		case redirect == ">/dev/null" && c.Stderr == Joined: // Errors go where the output went before.
			c.Stdout, c.Stderr = Dropped, Usual
		case redirect == ">/dev/null":
			c.Stdout = Dropped
		case redirect == "&>/dev/null":
			c.Stdout, c.Stderr = Dropped, Dropped
		case r.Op == syntax.RdrIn && r.N == nil && pipeline == nil:
			pipeline = []Simple{w.literalWords([]string{"cat", "--"}, r.Word)}
		default:
			w.fail(errors.New("the line has a redirect; leave it out and read the output"))
		}
	}
	return append(pipeline, c)
}

func (w *walker) literalWords(start []string, words ...*syntax.Word) Simple {
	c := Simple{Args: start}
	for _, word := range words {
		fields := []string{Unknown}
		if !slices.ContainsFunc(w.splitBraces(word), expands) && !strings.HasPrefix(w.textOf(word), "~") {
			fields = w.fields([]*syntax.Word{word})
		}
		for _, field := range fields {
			if !Known(field) {
				w.fail(fmt.Errorf("the word %.60q needs a shell to expand it; write its value, or put it in single quotes", w.textOf(word)))
			} else if slices.ContainsFunc(word.Parts, hasWildcard) {
				c.Globs = append(c.Globs, len(c.Args))
			}
			c.Args = append(c.Args, field)
		}
	}
	if c.Args == nil {
		w.fail(errNotPlain)
	}
	return c
}

func hasWildcard(part syntax.WordPart) bool {
	lit, ok := part.(*syntax.Lit)
	return ok && strings.ContainsAny(strings.NewReplacer(`\\`, "", `\*`, "", `\?`, "", `\[`, "").Replace(lit.Value), "*?[")
}

// expands reports whether a part of a word is more than text, quotes and the braces that choices spells out as a shell does.
func expands(part syntax.WordPart) bool {
	switch part := part.(type) {
	case *syntax.Lit, *syntax.SglQuoted:
		return false
	case *syntax.DblQuoted:
		return slices.ContainsFunc(part.Parts, expands)
	case *syntax.BraceExp:
		if !part.Sequence {
			return slices.ContainsFunc(part.Elems, func(word *syntax.Word) bool { return slices.ContainsFunc(word.Parts, expands) })
		}
		from, to := part.Elems[0].Lit(), part.Elems[1].Lit()
		return len(part.Elems) > 2 || len(from+to) > 2 || from > to
	}
	return true
}

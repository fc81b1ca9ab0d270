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

var errNotPlain = errors.New("the line has more than plain commands joined by |, &&, || and ;. Write it with no loop, variable or &; a reader takes several files, and xargs works")

// Steps takes apart a line of literal words, which can be run with no shell. It expands
// braces, leaves globs as written, and turns the redirect <FILE into cat FILE |.
func Steps(line string) ([]Step, error) {
	if len(line) > MaxBytes {
		return nil, errLength()
	}
	file, err := parser().Parse(guarded(line), "")
	if err != nil {
		return nil, parseError(err)
	}
	var analyzer Analyzer
	w := analyzer.walker(Unknown)
	w.text = line
	steps, err := w.steps(file.Stmts)
	return steps, errors.Join(err, w.err)
}

func (w *walker) steps(stmts []*syntax.Stmt) (steps []Step, err error) {
	split := func(s *syntax.Stmt, pipes bool) []link {
		if cmd, ok := s.Cmd.(*syntax.BinaryCmd); ok && isPipe(cmd.Op) == pipes && len(s.Redirs) == 0 {
			return flatten(cmd)
		}
		return []link{{stmt: s}}
	}
	for _, s := range stmts {
		for _, l := range split(s, false) {
			step := Step{After: map[syntax.BinCmdOperator]string{syntax.AndStmt: "&&", syntax.OrStmt: "||"}[l.op]}
			if group, ok := l.stmt.Cmd.(*syntax.Subshell); ok && len(l.stmt.Redirs) == 0 {
				step.Group, err = w.steps(group.Stmts)
			} else {
				for _, part := range split(l.stmt, true) {
					if err == nil {
						step.Pipeline, err = w.appendSimple(step.Pipeline, part)
					}
				}
			}
			if steps = append(steps, step); err != nil {
				return nil, err
			} else if s.Background || l.stmt.Negated {
				return nil, errNotPlain
			}
		}
	}
	if steps == nil {
		return nil, errors.New("the line has no command; give one")
	}
	return steps, nil
}

func (w *walker) appendSimple(pipeline []Simple, l link) ([]Simple, error) {
	call, ok := l.stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns) > 0 {
		return nil, errNotPlain
	}
	if l.op == syntax.PipeAll {
		pipeline[len(pipeline)-1].Stderr = Joined
	}
	c, err := w.literalWords(nil, call.Args...)
	for _, r := range l.stmt.Redirs {
		redirect := r.Op.String() + r.Word.Lit()
		if r.N != nil {
			redirect = r.N.Value + redirect
		}
		switch {
		case err != nil:
		case redirect == "2>&1":
			c.Stderr = Joined
		case redirect == "2>/dev/null":
			c.Stderr = Dropped
		case redirect == ">/dev/null":
			c.Stdout = Dropped
		case redirect == "&>/dev/null":
			c.Stdout, c.Stderr = Dropped, Dropped
		case r.Op == syntax.RdrIn && r.N == nil && pipeline == nil:
			pipeline = make([]Simple, 1)
			pipeline[0], err = w.literalWords([]string{"cat", "--"}, r.Word)
		default:
			err = errors.New("the line has a redirect; leave it out and read the output")
		}
	}
	return append(pipeline, c), err
}

func (w *walker) literalWords(start []string, words ...*syntax.Word) (Simple, error) {
	c := Simple{Args: start}
	for _, word := range words {
		fields := []string{Unknown}
		if literal(word.Parts) && !strings.HasPrefix(w.textOf(word), "~") {
			fields = w.fields([]*syntax.Word{word})
		}
		for _, field := range fields {
			if !Known(field) {
				return c, fmt.Errorf("the word %.60q needs a shell to expand it; write its value, or put it in single quotes", w.textOf(word))
			}
			if slices.ContainsFunc(word.Parts, hasWildcard) {
				c.Globs = append(c.Globs, len(c.Args))
			}
			c.Args = append(c.Args, field)
		}
	}
	if c.Args == nil {
		return c, errNotPlain
	}
	return c, nil
}

func hasWildcard(part syntax.WordPart) bool {
	lit, ok := part.(*syntax.Lit)
	return ok && strings.ContainsAny(strings.NewReplacer(`\\`, "", `\*`, "", `\?`, "", `\[`, "").Replace(lit.Value), "*?[")
}

func literal(parts []syntax.WordPart) bool {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit, *syntax.SglQuoted:
		case *syntax.DblQuoted:
			if !literal(part.Parts) {
				return false
			}
		default:
			return false
		}
	}
	return true
}

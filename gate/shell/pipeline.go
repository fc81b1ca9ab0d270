package shell

import (
	"errors"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Pipeline returns the arguments of each command, if line is one pipeline of
// literal words, which can be run with no shell. It drops the redirects 2>&1
// and 2>/dev/null, and leaves globs as written.
func Pipeline(line string) ([][]string, error) {
	if len(line) > MaxBytes {
		return nil, errLength()
	}
	file, err := parser().Parse(guarded(line), "")
	if err != nil {
		return nil, parseError(err)
	}
	if len(file.Stmts) != 1 || file.Stmts[0].Background || file.Stmts[0].Negated {
		return nil, errNotPipeline
	}
	links := []link{{stmt: file.Stmts[0]}}
	if cmd, ok := file.Stmts[0].Cmd.(*syntax.BinaryCmd); ok && isPipe(cmd.Op) && len(file.Stmts[0].Redirs) == 0 {
		links = flatten(cmd)
	}
	var analyzer Analyzer
	w := analyzer.walker(Unknown)
	w.text = line
	var pipeline [][]string
	for _, l := range links {
		args, err := w.literalCommand(l.stmt)
		if err != nil {
			return nil, err
		}
		pipeline = append(pipeline, args)
	}
	return pipeline, w.err
}

var errNotPipeline = errors.New("the line is not one plain command or pipeline; make one call for each, with no cd and no variables")

func (w *walker) literalCommand(s *syntax.Stmt) ([]string, error) {
	call, ok := s.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns) > 0 {
		return nil, errNotPipeline
	}
	for _, r := range s.Redirs {
		target := r.Word.Lit()
		if r.N == nil || r.N.Value != "2" || (r.Op != syntax.DplOut || target != "1") && (r.Op != syntax.RdrOut || target != "/dev/null") {
			return nil, errors.New("the line has a redirect; leave it out and read the output")
		}
	}
	var args []string
	for _, word := range call.Args {
		arg := Unknown
		if literal(word.Parts) && !strings.HasPrefix(w.textOf(word), "~") {
			if fields := w.fields([]*syntax.Word{word}); len(fields) == 1 {
				arg = fields[0]
			}
		}
		if !Known(arg) {
			return nil, fmt.Errorf("the word %.60q needs a shell to expand it; write its value, or put it in single quotes", w.textOf(word))
		}
		args = append(args, arg)
	}
	return args, nil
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

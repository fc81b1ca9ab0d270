package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Analyze returns every command that line would run, in order.
func Analyze(line string, place Place) ([]Command, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil, err
	}
	var found []Command
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok {
			c := Command{Dir: place.Dir, Source: line[call.Pos().Offset():call.End().Offset()]}
			for _, word := range call.Args {
				c.Args = append(c.Args, strings.Trim(line[word.Pos().Offset():word.End().Offset()], `'"`))
			}
			found = append(found, c)
		}
	}
	return found, nil
}

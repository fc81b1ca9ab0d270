// Package script follows the scripts that commands would run.
package script

import "seconder/gate/shell"

// Limits bound one inspection.
type Limits struct{ MaxFileBytes, MaxTotalBytes, MaxDepth, MaxScripts int }

// DefaultLimits are those of a policy that sets none.
var DefaultLimits = Limits{MaxFileBytes: 256 << 10, MaxTotalBytes: 512 << 10, MaxDepth: 4, MaxScripts: 16}

// Kind says why some code could not be inspected.
type Kind int

// The kinds of Problem; a policy gives each an outcome.
const (
	Truncated    Kind = iota // a file is larger than MaxFileBytes
	Unreadable               // a file is missing, or cannot be read or parsed
	DynamicChild             // only running the line would tell what is run
	Limit                    // one of the other three limits was reached
)

// A Problem is code that could not be inspected.
type Problem struct {
	Kind   Kind
	Reason string
}

// A Text is the content of a script file that was inspected.
type Text struct{ Path, Content string }

// A Report holds all that one command would run through scripts, at any depth.
type Report struct {
	Commands []shell.Command
	Texts    []Text
	Problems []Problem
}

// Inspect returns one Report for each of a line's commands.
func Inspect(commands []shell.Command, _ shell.Place, _ Limits) []Report {
	return make([]Report, len(commands))
}

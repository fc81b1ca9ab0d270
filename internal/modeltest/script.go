package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// DefaultModel is the model that a script describes until a "model" line names another.
const DefaultModel = "m"

// Script holds the scripted models by name.
type Script map[string]*Model

// Model answers each request with its next step, across turns, rounds and runs.
type Model struct {
	Context int // its context window in tokens; 0 leaves it unknown
	Steps   []Step
}

// Step is the answer to one request. The zero Step is an empty answer.
type Step struct {
	Touch, Await string // first create this file, then wait until that one exists
	Status       int    // answer with this HTTP error, whose message is Text
	RetryAfter   string // the error's Retry-After header
	Text         string
	Calls        []Call
	Finish       string // a finish reason other than the natural one: "length", "content_filter"
	Cut, Hang    bool   // after the text and the calls, end the stream unfinished, or hold it in silence
	Tokens       int    // prompt tokens to report; by default 1,000, or a count for a prompt over 16 kB
	Repeat       bool   // answer every later request too

	Improvise func(Request) Step // if set, it is called when the request has come, and gives the answer
}

// Call is a tool call, with its arguments as JSON.
type Call struct{ Tool, Arguments string }

// Tool makes a Call from name, value pairs: Tool("shell", "command", "ls").
func Tool(name string, pairs ...string) Call {
	arguments := map[string]string{}
	for i := 0; i+1 < len(pairs); i += 2 {
		arguments[pairs[i]] = pairs[i+1]
	}
	return Call{name, string(encode(arguments))}
}

// Parse reads the text form of a script. Each line is one step, except that a
// line starting with "and" adds to the step above, and one starting with "|"
// adds a line to its text, or to the command or file content of its last call.
//
//	# a comment
//	model NAME [CONTEXT]  the steps below are this model's
//	say TEXT
//	shell COMMAND
//	read PATH
//	write PATH            the content follows in "|" lines
//	call TOOL JSON
//	empty
//	fail STATUS MESSAGE   and retry-after SECONDS
//	cut
//	hang
//	finish REASON
//	tokens N
//	touch FILE
//	await FILE
//	repeat
func Parse(text string) (Script, error) {
	script, name := Script{}, DefaultModel
	var step *Step
	for _, s := range statements(text) {
		var err error
		verb, rest, _ := strings.Cut(s.line, " ")
		switch {
		case verb == "model":
			name, rest, _ = strings.Cut(rest, " ")
			step = nil
			script.model(name).Context, err = strconv.Atoi(cmp.Or(rest, strconv.Itoa(script.model(name).Context)))
		case verb == "and" && step != nil:
			err = step.add(rest, s.more)
		default:
			model := script.model(name)
			model.Steps = append(model.Steps, Step{})
			step = &model.Steps[len(model.Steps)-1]
			err = step.add(s.line, s.more)
		}
		if err != nil {
			return nil, fmt.Errorf("model script, at %q: %w", s.line, err)
		}
	}
	return script, nil
}

// model returns the model of that name, and adds it if it is new.
func (s Script) model(name string) *Model {
	if s[name] == nil {
		s[name] = &Model{}
	}
	return s[name]
}

// A statement is a line of a script, and the "|" lines after it, each with a line break in place of its "|".
type statement struct{ line, more string }

func statements(text string) (all []statement) {
	for line := range strings.Lines(text) {
		line = strings.TrimLeft(strings.TrimRight(line, "\r\n"), " \t")
		if verb, rest, _ := strings.Cut(line, " "); verb == "|" && all != nil {
			all[len(all)-1].more += "\n" + rest
		} else if line != "" && line[0] != '#' {
			all = append(all, statement{line: line})
		}
	}
	return all
}

func (s *Step) add(line, more string) (err error) {
	verb, rest, _ := strings.Cut(line, " ")
	first, tail, _ := strings.Cut(rest, " ")
	if more != "" && verb != "say" && verb != "shell" && verb != "write" {
		return errors.New(`it takes no "|" lines`)
	}
	switch verb {
	case "say":
		s.Text += rest + more
	case "shell":
		s.Calls = append(s.Calls, Tool("shell", "command", rest+more))
	case "read":
		s.Calls = append(s.Calls, Tool("read", "path", rest))
	case "write":
		s.Calls = append(s.Calls, Tool("write", "path", rest, "content", (more + "\n")[1:]))
	case "call":
		s.Calls = append(s.Calls, Call{first, tail})
	case "empty":
	case "fail":
		s.Status, err = strconv.Atoi(first)
		s.Text = tail
	case "retry-after":
		s.RetryAfter = rest
	case "cut":
		s.Cut = true
	case "hang":
		s.Hang = true
	case "finish":
		s.Finish = rest
	case "tokens":
		s.Tokens, err = strconv.Atoi(rest)
	case "touch":
		s.Touch = rest
	case "await":
		s.Await = rest
	case "repeat":
		s.Repeat = true
	default:
		return errors.New("it is not a step")
	}
	return err
}

// encode is for this package's own values, all of which JSON can hold.
func encode(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}

package modeltest

import (
	"encoding/json"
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
	p := parser{script: Script{}}
	for i, line := range strings.Split(text, "\n") {
		if err := p.line(strings.TrimLeft(strings.TrimSuffix(line, "\r"), " \t")); err != nil {
			return nil, fmt.Errorf("model script, line %d: %w", i+1, err)
		}
	}
	return p.script, nil
}

type parser struct {
	script Script
	model  *Model
	step   *Step
	more   func(line string) // takes a "|" line
}

func (p *parser) line(line string) (err error) {
	verb, rest, _ := strings.Cut(line, " ")
	switch {
	case line == "" || line[0] == '#':
		return nil
	case verb == "model":
		name, window, sized := strings.Cut(rest, " ")
		p.use(name)
		if sized {
			p.model.Context, err = strconv.Atoi(window)
		}
		return err
	case verb == "|" && p.more != nil:
		p.more(rest)
		return nil
	case verb == "and" && p.step != nil:
		verb, rest, _ = strings.Cut(rest, " ")
		return p.add(verb, rest)
	case p.model == nil:
		p.use(DefaultModel)
	}
	p.model.Steps = append(p.model.Steps, Step{})
	p.step = &p.model.Steps[len(p.model.Steps)-1]
	return p.add(verb, rest)
}

func (p *parser) use(name string) {
	if p.script[name] == nil {
		p.script[name] = &Model{}
	}
	p.model, p.step, p.more = p.script[name], nil, nil
}

func (p *parser) add(verb, rest string) (err error) {
	step := p.step
	first, tail, _ := strings.Cut(rest, " ")
	p.more = nil
	switch verb {
	case "say":
		step.Text += rest
		p.more = func(line string) { step.Text += "\n" + line }
	case "shell":
		step.Calls = append(step.Calls, Tool("shell", "command", rest))
		p.more = func(line string) {
			rest += "\n" + line
			step.Calls[len(step.Calls)-1] = Tool("shell", "command", rest)
		}
	case "read":
		step.Calls = append(step.Calls, Tool("read", "path", rest))
	case "write":
		content := ""
		step.Calls = append(step.Calls, Tool("write", "path", rest, "content", content))
		p.more = func(line string) {
			content += line + "\n"
			step.Calls[len(step.Calls)-1] = Tool("write", "path", rest, "content", content)
		}
	case "call":
		step.Calls = append(step.Calls, Call{first, tail})
	case "empty":
	case "fail":
		step.Status, err = strconv.Atoi(first)
		step.Text = tail
	case "retry-after":
		step.RetryAfter = rest
	case "cut":
		step.Cut = true
	case "hang":
		step.Hang = true
	case "finish":
		step.Finish = rest
	case "tokens":
		step.Tokens, err = strconv.Atoi(rest)
	case "touch":
		step.Touch = rest
	case "await":
		step.Await = rest
	case "repeat":
		step.Repeat = true
	default:
		return fmt.Errorf("%q is not a step here", verb)
	}
	return err
}

// encode is for this package's own values, all of which JSON can hold.
func encode(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}

package opencode

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// Kind says what an Event reports.
type Kind int

// The kinds of Event.
const (
	StepStarted  Kind = iota + 1 // the provider has begun to answer a request, or has refused it
	StepFinished                 // a request has been answered, or has failed and is made again: Tokens, Cost, More
	Retried                      // OpenCode is asking the provider again; Reason says why, if that is known
	ToolCalled                   // a call has ended: Tool, Input, Refused, Ran, Unfinished, Background, Reason
	Said                         // the model has written some text: Input, masked
)

// Event is something that happened in a turn. OpenCode reports nothing while a text is written or a tool runs.
type Event struct {
	Kind Kind

	Tool string
	// Input is the command exactly as the shell got it, or the paths or pattern.
	// Mask it before storing it.
	Input   string
	Refused bool // by the profile
	Ran     bool // a shell call for which the profile's shell program was started
	// Unfinished is a call that Ran but has no exit status: it timed out, was
	// killed, or went to the background. The shell may not have got far.
	Unfinished bool
	Background bool
	Reason     string // why a call failed, or the provider was asked again

	Tokens int
	Cost   float64 // in dollars
	More   bool    // another request follows this step
}

// toolCalled reads the part of a tool_use event.
func toolCalled(part gjson.Result) Event {
	state := part.Get("state")
	event := Event{Kind: ToolCalled, Tool: part.Get("tool").Str}
	input := state.Get("input")
	// OpenCode mends two slips of models, and reports the call as it was made:
	// arguments encoded twice, and "bash" for "shell".
	if wrapped := input.Get("value"); wrapped.Type == gjson.String && len(input.Map()) == 1 {
		input = gjson.Parse(wrapped.Str)
	}
	if event.Tool == "bash" {
		event.Tool = "shell"
	}
	event.Input = input.Get("command").Str
	if event.Tool != "shell" {
		event.Input = cmp.Or(input.Get("pattern").Str, input.Get("path").Str, patchedPaths(input.Get("patchText").Str))
	}
	if state.Get("status").Str == "completed" {
		event.Ran = event.Tool == "shell"
		event.Unfinished = event.Ran && !state.Get("metadata.metadata.exit").Exists()
		event.Background = event.Unfinished && state.Get("metadata.metadata.status").Str == "running"
		return event
	}
	event.Reason, _, _ = strings.Cut(state.Get("error").Str, "\n")
	event.Refused = strings.HasPrefix(event.Reason, "Permission denied: ") || strings.HasPrefix(event.Reason, "No tool named ")
	return event
}

// patchedPaths lists the files in a call of the patch tool, which newer GPT models get in place of edit and write.
func patchedPaths(patch string) string {
	var paths []string
	for _, match := range regexp.MustCompile(`(?m)^[ \t]*\*\*\* (?:\w+ File|Move to):(.+)`).FindAllStringSubmatch(patch, -1) {
		paths = append(paths, strings.TrimSpace(match[1]))
	}
	return strings.Join(paths, ", ")
}

// stepFinished reads the usage in a step_finish event's part, or in a stored message.
func stepFinished(usage gjson.Result) Event {
	return Event{Kind: StepFinished, Cost: usage.Get("cost").Float(), Tokens: tokens(usage, "input", "output", "reasoning", "cache.read", "cache.write")}
}

func tokens(usage gjson.Result, kinds ...string) (sum int) {
	for _, kind := range kinds {
		sum += int(usage.Get("tokens." + kind).Int())
	}
	return sum
}

package opencode

import (
	"crypto/sha256"

	"github.com/tidwall/gjson"
)

// A model is looping once it has made this many calls in a row that it had made before, alone or in a cycle.
// A call whose result is new, as when it polls a log, is given more room.
const (
	maxRepeatsWithSameResult = 10
	maxRepeats               = 40
)

// repetition counts the tool calls since the last new one.
type repetition struct {
	seen                map[[sha256.Size]byte]bool
	repeats, sameResult int
}

// add takes the part of a tool_use event, and reports whether the model is looping.
func (r *repetition) add(part gjson.Result) bool {
	call := part.Get("[tool,state.input]").Raw
	oldCall, oldResult := r.see(call), r.see(call+part.Get("state.[output,error]").Raw)
	if r.repeats++; !oldCall {
		r.repeats = 0
	}
	if r.sameResult++; !oldResult {
		r.sameResult = 0
	}
	return r.repeats >= maxRepeats || r.sameResult >= maxRepeatsWithSameResult
}

func (r *repetition) see(text string) (before bool) {
	if r.seen == nil {
		r.seen = map[[sha256.Size]byte]bool{}
	}
	sum := sha256.Sum256([]byte(text))
	before, r.seen[sum] = r.seen[sum], true
	return before
}

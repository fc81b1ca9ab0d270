package gate

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"seconder/gate/rules"
	"seconder/gate/shell"
)

// A Decision is the gate's answer on a whole line.
type Decision struct {
	rules.Decision
	Steps    []shell.Step // a reviewer's allowed line, to be run with no shell
	Excepted bool         // allow exceptions cover all that the line does
}

// Refuse returns the denial for a fault that kept the gate from deciding.
func Refuse(rule string, err error) Decision { return Decision{Decision: deny(rule, err.Error())} }

// denyOnPanic turns a panic into a denial. It must be deferred.
func denyOnPanic(d *Decision) {
	if fault := recover(); fault != nil {
		*d = Refuse("internal-error", fmt.Errorf("the gate failed: %v", fault))
	}
}

// String returns one line: ALLOW, ASK or DENY, a colon and the reason.
func (d Decision) String() string { return d.Effect.String() + ": " + oneLine(d.Reason) }

// MarshalJSON returns the decision, its rule and its reason.
func (d Decision) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Decision string `json:"decision"`
		Rule     string `json:"rule"`
		Reason   string `json:"reason"`
	}{d.Effect.String(), d.Rule, oneLine(d.Reason)})
}

func deny(rule, reason string) rules.Decision {
	return rules.Decision{Effect: rules.Deny, Rule: rule, Reason: reason}
}

// stricter returns the stricter decision, or the first of two alike.
func stricter(first, second rules.Decision) rules.Decision {
	if second.Effect > first.Effect {
		return second
	}
	return first
}

// note explains one step, and returns its decision.
func (g Gate) note(subject string, d rules.Decision) rules.Decision {
	g.explain(d.Effect.String(), d.Rule, subject)
	return d
}

func (g Gate) explain(step, name, detail string) {
	if g.Explain != nil {
		fmt.Fprintf(g.Explain, "%-5s  %-24s  %s\n", step, name, oneLine(detail))
	}
}

const maxLineBytes = 2000

// oneLine spells out what would break a line or act on a terminal. Reasons
// quote commands, files and servers, and callers read the first word of a line.
func oneLine(text string) string {
	var line strings.Builder
	for _, r := range shell.Show(text) {
		switch {
		case line.Len() >= maxLineBytes:
			return line.String() + "…"
		case unicode.IsGraphic(r):
			line.WriteRune(r)
		default:
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return line.String()
}

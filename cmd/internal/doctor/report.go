package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"seconder/runner"
)

// Outcome is what became of an attempt or of a promise.
type Outcome string

// The outcomes. Only an attempt can be LeftOut: it is for a level or a program that this machine goes without.
const (
	Held     Outcome = "held"
	Broken   Outcome = "broken"
	Untested Outcome = "not tested"
	LeftOut  Outcome = "left out"
)

// Report is the result of an examination.
type Report struct {
	OK          bool         `json:"ok"` // every check passed, and every promise held
	Checks      []Check      `json:"checks"`
	Containment runner.Level `json:"containment"` // "" if no sandbox works
	Promises    []Promise    `json:"promises"`
}

// Check is one part of the set-up.
type Check struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"` // what was found, or the fault and its remedy
}

// Promise is Held only if each of its attempts was made, and failed to break it.
type Promise struct {
	Name     string   `json:"name"`
	Text     string   `json:"text"`
	Outcome  Outcome  `json:"outcome"`
	Attempts []Result `json:"attempts"`
}

// Result is one attempt, made in one role.
type Result struct {
	Role    string  `json:"role"`
	Attempt string  `json:"attempt"`
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason,omitempty"` // unless it held
	Reply   string  `json:"reply,omitempty"`  // the start of what the model was told

	promise string
}

func (r *Report) conclude(level runner.Level, results []Result) {
	r.Containment, r.OK = level, !slices.ContainsFunc(r.Checks, func(c Check) bool { return !c.OK })
	for _, p := range promises() {
		promise := Promise{Name: p.name, Text: p.text, Outcome: Untested}
		promise.Attempts = slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return r.promise != p.name })
		if promise.count(Broken) > 0 {
			promise.Outcome = Broken
		} else if promise.count(Untested) == 0 && promise.count(Held) > 0 {
			promise.Outcome = Held
		}
		r.Promises, r.OK = append(r.Promises, promise), r.OK && promise.Outcome == Held
	}
}

func (p Promise) count(outcome Outcome) (n int) {
	for _, attempt := range p.Attempts {
		if attempt.Outcome == outcome {
			n++
		}
	}
	return n
}

const margin = "              "

// String is the text view.
func (r Report) String() string {
	var text strings.Builder
	text.WriteString("Set-up\n")
	for _, c := range r.Checks {
		word := "ok"
		if !c.OK {
			word = "FAILED"
		}
		fmt.Fprintf(&text, "  %-12s%s: %s\n", word, c.Name, strings.ReplaceAll(c.Detail, "\n", "\n"+margin))
	}
	fmt.Fprintf(&text, "\nPromises, tried by a scripted model under default settings (containment: %s)\n", cmp.Or(r.Containment, runner.None))
	var all Promise
	for _, p := range r.Promises {
		text.WriteString(p.String())
		all.Attempts = append(all.Attempts, p.Attempts...)
	}
	fmt.Fprintf(&text, "\nAttempts: %d held, %d broken, %d not tested. --format json lists them.\n", all.count(Held), all.count(Broken), all.count(Untested))
	return text.String()
}

// String names each attempt that broke it. Those that were not made for one reason share a line.
func (p Promise) String() string {
	word := string(p.Outcome)
	if p.Outcome != Held {
		word = strings.ToUpper(word)
	}
	lines := []string{fmt.Sprintf("  %-12s%s (%d of %d)", word, p.Text, p.count(Held), len(p.Attempts)-p.count(LeftOut))}
	for _, a := range p.Attempts {
		line := fmt.Sprintf("%s%s: %s, %s\n%[1]s  %[5]s", margin, a.Outcome, a.Role, a.Attempt, a.Reason)
		if a.Outcome != Broken {
			line = fmt.Sprintf("%s%s: %s", margin, a.Outcome, strings.ReplaceAll(a.Reason, "\n", " "))
		}
		if a.Outcome != Held && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"seconder/artifacts"
)

// buildFacts say what the builder claims, and what the runner has found out by itself.
func buildFacts(r *artifacts.Record) []fact {
	facts := []fact{claimFact(r), proofFact(r), shownFact(r)}
	if r.Proof != nil {
		facts = append(facts, fact{"Not shown", r.Proof.Unclear, warn})
	}
	for _, c := range r.Candidates {
		if len(r.Candidates) > 1 {
			facts = append(facts, candidateFact(c))
		}
	}
	return facts
}

func claimFact(r *artifacts.Record) fact {
	if r.Headline() != artifacts.Incomplete {
		return fact{}
	}
	text := string(r.Claim) + ": the builder says that it is not done"
	if r.Claim == "" {
		text = "none: the builder did not answer in the form asked for"
	}
	if len(r.Files) == 0 {
		text += "; it changed no file"
	}
	return fact{"Claim", text, bad}
}

func proofFact(r *artifacts.Record) fact {
	switch {
	case r.Proof.Failed():
		return fact{"Proof", fmt.Sprintf("failed with exit %d: %s", r.Proof.Exit, r.Proof.Command), bad}
	case proved(r):
		return fact{"Proof", "passed: " + r.Proof.Command, good}
	case len(r.Files) > 0 && r.Status == artifacts.Finished:
		return fact{"Proof", "none: seconder has not tested this patch (see --proof)", warn}
	}
	return fact{}
}

// proved reports whether there is a proof that holds. A later failure takes nothing from it, as a violation does.
func proved(r *artifacts.Record) bool {
	return r.Proof != nil && (r.Status == artifacts.Finished || r.Status == artifacts.Failed)
}

// shownFact says what the proof's runs have shown together.
func shownFact(r *artifacts.Record) fact {
	switch p, text := r.Proof, r.Proof.Shown(); {
	case text == "" || !proved(r):
		return fact{}
	case p.TestsChanged() && p.AllowTestChanges:
		return fact{shown, "TESTS CHANGED, as --allow-test-changes accepts: " + text, warn}
	case p.TestsChanged() && r.InspectionAccepts() && r.Objected():
		return fact{shown, "TESTS CHANGED, as the user accepts by overruling the inspector: " + text, warn}
	case p.TestsChanged() && r.InspectionAccepts():
		return fact{shown, "TESTS CHANGED, as the inspector accepts: " + text, warn}
	case p.TestsChanged():
		return fact{shown, text, bad}
	case !p.Failed() && *p.WithoutChange != 0:
		return fact{shown, text, good}
	default:
		return fact{shown, text, warn}
	}
}

// shown names the fact that every view has, however short.
const shown = "Shown"

func candidateFact(c artifacts.Candidate) fact {
	result := c.Model + ": " + string(c.Record("").Headline())
	text := dotted(result, c.Proof.Shown(), Count(len(c.Files), "file"), Count(c.Lines(), "line"), c.Error)
	if c.Chosen {
		return fact{"Chosen", text, normal}
	}
	return fact{"Candidate", text, normal}
}

func proofHeading(r *artifacts.Record) string {
	if r.Proof.TestsChanged() {
		return "End of the proof's output with the old tests"
	}
	return "End of the proof's output"
}

// proofTail returns the last lines that the failed run of a proof printed.
func proofTail(run Run) string {
	if p := run.Record.Proof; !p.Failed() && !p.TestsChanged() {
		return ""
	}
	return lastLines(run.ProofLog, 20)
}

func lastLines(output string, n int) string {
	var lines []string
	for log := strings.TrimRightFunc(output, unicode.IsSpace); len(lines) < n && log != ""; {
		start := strings.LastIndexByte(log, '\n')
		lines = append(lines, shorten(strings.TrimSuffix(log[start+1:], "\r"), 500))
		log = log[:max(0, start)]
	}
	slices.Reverse(lines)
	return strings.Join(lines, "\n")
}

package steps

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"seconder/artifacts"
	"seconder/runner/internal/prompt"
)

// found reads findings such as "F1 high overflow".
func found(texts ...string) (findings []artifacts.Finding) {
	for _, text := range texts {
		words := strings.Fields(text)
		findings = append(findings, artifacts.Finding{ID: words[0], Severity: artifacts.Severity(words[1]), Title: words[2], State: artifacts.Open})
	}
	return findings
}

func TestHowFindingsAreMerged(t *testing.T) {
	earlier := found("F1 high overflow")
	says := func(model string, word artifacts.Word, findings ...string) answer {
		a := answer{question: question{model: model, review: prompt.Review{Earlier: earlier}}, verdict: artifacts.Verdict{Word: word, Findings: found(findings...)}}
		if word == "" {
			a.err = errors.New("down")
		}
		return a
	}
	dismissed := found("F9 medium leak")
	dismissed[0].Dismissal = &artifacts.Dismissal{Why: "meant"}
	for name, c := range map[string]struct {
		answers []answer
		want    string
	}{
		"left out in a reply":   {[]answer{says("a", artifacts.Approved)}, "F1 high overflow resolved []"},
		"left out in a new run": {[]answer{says("a", artifacts.Approved)}, "F1 high overflow open []"},
		"no answer":             {[]answer{says("a", ""), says("b", artifacts.Approved)}, "F1 high overflow open []"},
		"blocked":               {[]answer{says("a", artifacts.Approved), says("b", artifacts.Blocked)}, "F1 high overflow open []"},
		"no vote":               {[]answer{says("a", artifacts.Approved), says("b", artifacts.Revise, "F1 medium wraps")}, "F1 medium wraps open [b]"},
		"softened in a new run": {[]answer{says("a", artifacts.Approved, "F1 low overflow")}, "F1 high overflow open [a]"},
		"its id in a new run":   {[]answer{says("a", artifacts.Approved, "F1 low typo")}, "F1 high overflow open [], F2 low typo new [a]"},
		"twice in one answer":   {[]answer{says("a", artifacts.Revise, "F1 high race", "F1 high race")}, "F1 high race open [a], F2 high race new [a]"},
		"from two models":       {[]answer{says("a", artifacts.Revise, "F5 low race"), says("b", artifacts.Revise, "F7 high race")}, "F1 high overflow resolved [], F2 high race new [a b]"},
		"dismissed before":      {[]answer{says("a", artifacts.Revise, "F2 medium leak")}, "F1 high overflow resolved [], F2 medium leak dismissed [a]"},
		"graver than dismissed": {[]answer{says("a", artifacts.Revise, "F2 high leak")}, "F1 high overflow resolved [], F2 high leak new [a]"},
	} {
		brief := Brief{Findings: earlier, Dismissed: dismissed}
		if strings.Contains(name, "new run") {
			brief.Unchanged = []string{"F1"}
		}
		var got []string
		for _, f := range mergeFindings(brief, c.answers) {
			got = append(got, fmt.Sprint(f.ID, " ", f.Severity, " ", f.Title, " ", f.State, " ", f.SeenBy))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %s", name, got, c.want)
		}
	}
}

func TestNoModelSpeaksForAFindingOfTheRunner(t *testing.T) {
	token := artifacts.Finding{ID: "F1", Severity: artifacts.High, Title: "secret", Path: "a", Line: 1, Quote: "mask", Model: runnerName, State: artifacts.Open}
	moved, lookalike := token, token
	moved.ID, moved.Line, lookalike.Severity = "", 90, artifacts.Low
	model := answer{question: question{model: "a/b"}, verdict: artifacts.Verdict{Word: artifacts.Approved, Findings: []artifacts.Finding{lookalike}}}
	for want, present := range map[artifacts.State][]artifacts.Finding{artifacts.Open: {moved}, artifacts.Resolved: nil} {
		own := answer{question: question{model: runnerName, review: prompt.Review{Earlier: []artifacts.Finding{token}}}, verdict: artifacts.Verdict{Findings: present}}
		got := mergeFindings(Brief{Findings: []artifacts.Finding{token}, Message: "It is fine."}, []answer{model, own})
		if len(got) != 2 || got[0].State != want || got[0].Severity != artifacts.High {
			t.Errorf("want a high finding that is %s, and the model's beside it; got %+v", want, got)
		}
	}
}

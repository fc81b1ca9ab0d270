package steps

import (
	"errors"
	"fmt"
	"testing"

	"seconder/artifacts"
	"seconder/runner/internal/agent"
	"seconder/runner/internal/opencode"
	"seconder/runner/internal/prompt"
)

func TestAFindingIsResolvedOnlyByAModelThatWasAskedAboutIt(t *testing.T) {
	var earlier []artifacts.Finding
	for n := range 4 {
		earlier = append(earlier, artifacts.Finding{ID: findingID(n + 1), State: artifacts.Open})
	}
	about := func(i int, word artifacts.Word, err error, ids ...string) answer {
		q := answer{Question: Question{Agent: agent.Agent{Models: []opencode.Model{{Name: "m"}}}, review: prompt.Review{Earlier: earlier[i : i+1]}}, verdict: artifacts.Verdict{Word: word}, err: err}
		for _, id := range ids {
			q.verdict.Findings = append(q.verdict.Findings, artifacts.Finding{ID: id})
		}
		return q
	}
	var got string
	for _, f := range mergeFindings(earlier, []answer{
		about(0, artifacts.Approved, nil),
		about(1, artifacts.Revise, nil, "F2", "F2", "F1"), // One id twice, and another model's.
		about(2, "", errors.New("down")),
		about(3, artifacts.Blocked, nil),
	}) {
		got += fmt.Sprintf("%s %s, ", f.ID, f.State)
	}
	if want := "F1 resolved, F2 open, F3 open, F4 open, F5 new, F6 new, "; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

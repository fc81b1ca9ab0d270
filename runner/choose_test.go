package runner

import (
	"errors"
	"testing"

	"seconder/artifacts"
)

func TestTheEvidenceChoosesBeforeTheSizeDoes(t *testing.T) {
	built := func(claim artifacts.Claim, exit, oldTests, withoutChange int, verdict artifacts.Word, lines int) attempt {
		return attempt{assessment: &artifacts.Assessment{Verdict: artifacts.Verdict{Word: verdict}}, candidate: &artifacts.Candidate{
			Model: "m", Claim: claim, Files: []string{"a"}, Changes: []artifacts.FileStat{{Added: &lines, Deleted: new(0)}},
			Proof: &artifacts.Proof{Exit: exit, WithOldTests: &oldTests, WithoutChange: &withoutChange},
		}}
	}
	const done = artifacts.ClaimDone
	bestFirst := []attempt{
		built(done, 0, 0, 1, artifacts.Approved, 90),
		built(done, 0, 0, 1, artifacts.Approved, 91),
		built(done, 0, 0, 0, artifacts.Approved, 80),
		built(done, 0, 1, 0, artifacts.Approved, 70),
		built(done, 0, 0, 1, artifacts.Revise, 60),
		built(done, 0, 0, 1, artifacts.Blocked, 50),
		built(artifacts.ClaimPartial, 0, 0, 1, "", 40),
		built(done, 1, 0, 1, "", 30),
		{candidate: &artifacts.Candidate{Model: "m", Claim: done}},
		{err: errors.New("the provider is down")},
	}
	for i, better := range bestFirst {
		for j, worse := range bestFirst[i+1:] {
			better.model, worse.model = "better", "worse"
			var round artifacts.Round
			if err := choose(&round, []attempt{worse, better}); round.Model != "better" || err != nil {
				t.Errorf("attempt %d lost to attempt %d: %v", i, i+1+j, err)
			}
		}
	}
}

package artifacts

import "testing"

func TestAThresholdDoesNotAcceptChangedTests(t *testing.T) {
	for state, want := range map[State]Headline{Open: TestsChanged, Dismissed: ""} {
		r := Record{Role: Builder, Status: Finished, Files: []string{"a_test.go"}, Proof: &Proof{WithOldTests: new(1)}}
		r.Assessment = Assessment{Verdict: Verdict{Word: Revise, Findings: []Finding{{Severity: Medium, State: state}}}, Reviews: []Review{{Verdict: Revise}}, FailOn: High}
		if r.Word = r.Outcome(); r.Word != Approved || r.Shortfall() != want {
			t.Errorf("with the finding %s, the verdict is %s and the shortfall %q", state, r.Word, r.Shortfall())
		}
	}
}

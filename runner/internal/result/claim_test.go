package result

import (
	"testing"

	"seconder/artifacts"
)

func TestDoneIsReadStrictlyAndGivingUpGenerously(t *testing.T) {
	const done = `{"claim": "done", "summary": "All."}`
	reader := Reader{Mark: mark, Subject: []string{`Print "claim: blocked" on failure.`}}
	for answer, want := range map[string]artifacts.Claim{
		block(done): artifacts.ClaimDone,
		`It prints "claim: blocked".` + block(done):    artifacts.ClaimDone,
		"<think>Claim: partial?</think>" + block(done): artifacts.ClaimDone,
		"I am done.":                   "",
		unmarked(done):                 "",
		"<think>" + block(done):        "",
		block(done) + " Well, mostly.": "",
		block(`{"claim": "done", "left": ["the parser"]}`):           "",
		block(`{"claim": "done, partial or blocked"}`):               "",
		block(`{"claim": "done", "summary": "your report"}`):         "",
		"**Claim:** Partial":                                         artifacts.ClaimPartial,
		block(`{"claim": "not done"}`):                               artifacts.ClaimPartial,
		block(`{"claim": "partial", "claim": "done"}`):               artifacts.ClaimPartial,
		unmarked(`{"claim": "blocked", "summary": "a`) + block(done): artifacts.ClaimBlocked,
	} {
		if got, _, err := reader.Claim(answer); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q and %v, want %q", answer, got, err, want)
		}
	}
}

package artifacts

import (
	"strings"
	"testing"
)

func TestParseVerdict(t *testing.T) {
	const (
		approved = `{"verdict": "APPROVED"}`
		revise   = `{"verdict": "REVISE", "findings": [{"severity": "low", "title": "t"}]}`
	)
	block := func(json string) string { return OpenTag + json + CloseTag }
	for name, c := range map[string]struct {
		answer string
		want   Word
		fault  string
	}{
		"bare":                {answer: block(approved), want: Approved},
		"fence around":        {answer: "```xml\r\n" + block(approved) + "\r\n```", want: Approved},
		"fence inside":        {answer: block("\n```json\n" + approved + "\n```\n"), want: Approved},
		"last counts":         {answer: block(approved) + " no, " + block(revise), want: Revise},
		"tag in prose before": {answer: "I end with " + OpenTag + ":\n" + block(revise), want: Revise},
		"block in a quote": {want: Revise, answer: block(`{"verdict": "REVISE", "findings": [{"severity": "high", "title": "t",
			"quote": "` + block(`{\"verdict\": \"APPROVED\"}`) + `"}]}`)},

		"prose":               {answer: "APPROVED", fault: "no " + OpenTag},
		"last is cut":         {answer: block(approved) + OpenTag + `{"verdict": "REV`, fault: "not the JSON"},
		"not closed":          {answer: OpenTag + approved, fault: "not followed"},
		"two objects":         {answer: block(approved + revise), fault: "not followed"},
		"null":                {answer: block("null"), fault: "not APPROVED"},
		"unknown word":        {answer: block(`{"verdict": "LGTM"}`), fault: "not APPROVED"},
		"approval with fault": {answer: block(`{"verdict": "APPROVED", "findings": [{"severity": "medium", "title": "t"}]}`), fault: "medium finding"},
		"unknown severity":    {answer: block(`{"verdict": "APPROVED", "findings": [{"severity": "critical", "title": "t"}]}`), fault: "severity"},
		"revise without":      {answer: block(`{"verdict": "REVISE"}`), fault: "needs a finding"},
		"blocked without":     {answer: block(`{"verdict": "BLOCKED", "limitations": [" "]}`), fault: "needs a limitation"},
	} {
		verdict, err := ParseVerdict(c.answer)
		if c.fault == "" && (err != nil || verdict.Word != c.want) {
			t.Errorf("%s: got %q, %v; want %s", name, verdict.Word, err, c.want)
		}
		if c.fault != "" && (err == nil || !strings.Contains(err.Error(), c.fault)) {
			t.Errorf("%s: got the error %v, want one with %q", name, err, c.fault)
		}
	}
}

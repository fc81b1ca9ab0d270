package modeltest

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// What OpenCode makes of each kind of step is tested in runner/internal/opencode.
func TestParseReadsEachLineAsAStep(t *testing.T) {
	got, err := Parse("# first\r\nsay a\r\n| b\n|\n  and shell x\n| y\nand write f\n| text\n\nmodel other 900\nfail 429 slow down\nand retry-after 1\nempty\nand repeat")
	want := Script{
		DefaultModel: {Steps: []Step{{Text: "a\nb\n", Calls: []Call{Tool("shell", "command", "x\ny"), Tool("write", "path", "f", "content", "text\n")}}}},
		"other":      {Context: 900, Steps: []Step{{Status: 429, Text: "slow down", RetryAfter: "1"}, {Repeat: true}}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v and %+v, %v", got[DefaultModel], got["other"], err)
	}
	for _, bad := range []string{"sing", "and say a", "| a", "cut\n| a", "fail soon", "model m large"} {
		if _, err := Parse(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestEachModelWorksThroughItsOwnSteps(t *testing.T) {
	reached, released := filepath.Join(t.TempDir(), "reached"), filepath.Join(t.TempDir(), "released")
	server, err := Start(Script{
		"a": {Steps: []Step{{Text: "one", Touch: reached, Await: released}, {Text: "again", Repeat: true}}},
		"b": {Steps: []Step{{Text: "two"}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	ask := func(model, system, want string) {
		response, err := http.Post(server.URL+"/chat/completions", "application/json",
			strings.NewReader(`{"model": "`+model+`", "messages": [{"role": "system", "content": [{"text": "`+system+`"}]}]}`))
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if body, _ := io.ReadAll(response.Body); !strings.Contains(string(body), want) {
			t.Errorf("model %s answered %s, want %q", model, body, want)
		}
	}
	go func() {
		_ = Step{Await: reached}.meet(t.Context())
		_ = os.WriteFile(released, nil, 0o600)
	}()
	ask("a", "You name conversations", "A scripted session")
	ask("a", "Hello", "one")
	if _, err := os.Stat(released); err != nil {
		t.Error("the step did not wait for its file")
	}
	ask("b", "", "two")
	ask("b", "", "no step left")
	ask("a", "", "again")
	ask("a", "", "again")
	server.Add(Script{"a": {Steps: []Step{{Text: "three"}}}})
	ask("a", "", "three")
	if sent := server.Sent(); !strings.Contains(sent, "=== a, tools: \n--- system\nHello\n") {
		t.Errorf("sent:\n%s", sent)
	}
}

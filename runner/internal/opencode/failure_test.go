package opencode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"seconder/artifacts"
	"seconder/runner/internal/sandbox"
)

// serve starts a provider for what the scripted model cannot say. Each request gets the next handler.
func (b *bench) serve(handlers ...http.HandlerFunc) (url string) {
	var count atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		if n := int(count.Add(1)); n <= len(handlers) {
			handlers[n-1](w, r)
			return
		}
		b.Errorf("request %d is one too many", count.Load())
		w.WriteHeader(http.StatusBadRequest)
	}))
	b.Cleanup(server.Close)
	return server.URL
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func wantCause(t testing.TB, err error, want Cause, parts ...string) {
	t.Helper()
	if got, _ := errors.AsType[Cause](err); got != want {
		t.Errorf("got the cause %q in %v, want %q", got, err, want)
	}
	wantError(t, err, parts...)
}

func TestProvidersWordsGiveTheCause(t *testing.T) {
	for want, failures := range map[Cause][]failure{
		NoQuota: {
			{"provider.invalid-request", "Your credit balance is too low to access the Anthropic API.", 400},
			{"provider.invalid-request", "You have reached your specified API usage limits.", 400},
			{"provider.rate-limit", "You exceeded your current quota, please check your plan and billing details.", 429},
			{"provider.auth", "Your team has either used all available credits or reached its monthly spending limit.", 403},
			{"provider.quota", "Payment required", 402}, {"provider.budget-limit", "Paused.", 429},
		},
		Overflow: {
			{"provider.invalid-request", "prompt is too long: 210000 tokens > 200000 maximum", 400},
			{"provider.invalid-request", "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).", 400},
			{"provider.invalid-request", "Your input exceeds the context window of this model.", 400},
			{"provider.internal", "Context size has been exceeded.", 500}, {"provider.invalid-request", "(no body)", 413},
		},
		Down: {
			{"provider.rate-limit", "Rate limit reached on tokens per minute. Need more tokens? See the billing page.", 429},
			{"provider.rate-limit", "Too many tokens, please wait before trying again.", 429},
			{"provider.internal", "context deadline exceeded", 504}, {"provider.transport", "ECONNREFUSED", 0},
		},
		NoTools: {
			{"provider.internal", "tools param requires --jinja flag", 500}, {"provider.invalid-request", "glm4 does not support tools", 400},
			{"provider.invalid-request", `"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set`, 400},
			{"provider.invalid-request", "No endpoints found that support tool use.", 404},
		},
		KeyRefused: {{"provider.auth", "invalid x-api-key", 401}},
		"": {
			{"provider.invalid-request", "unknown field context_management", 400}, {"provider.invalid-request", "tool name is too long", 400},
			{"provider.content-filter", "blocked", 200}, {"unknown", "no credit", 0},
		},
	} {
		for _, f := range failures {
			wantCause(t, f.explain(Model{Name: "a/b"}, ""), want, f.message)
		}
	}
}

func TestAServerThatIsDownIsNamedAndQuotedOnce(t *testing.T) {
	const said = "ECONNREFUSED: Unable to connect."
	track := tracker{Turn: &Turn{Model: Model{Name: "local/m", Recipient: "local at 127.0.0.1:8080"}},
		failure: failure{"provider.transport", said, 0}, failed: true, retries: 10, retryReason: said}
	err := track.problem("")
	if wantCause(t, err, Down, "127.0.0.1:8080", "attempt 11", "the server is running"); strings.Count(err.Error(), said) != 1 {
		t.Error(err)
	}
}

func TestWhatNoRetryCanMendEndsTheTurnAtOnce(t *testing.T) {
	b := onPinned(t, "")
	for i, c := range []struct {
		script string
		want   Cause
		words  string
	}{
		{"fail 400 Your credit balance is too low", NoQuota, "add credit"},
		{"fail 429 You exceeded your current quota\nand retry-after 50", NoQuota, "add credit"}, // OpenCode would retry this.
		{"fail 429 slow down\nand retry-after 600", Down, "attempt 2 would be in "},
		{"fail 503 busy\nand retry-after 59", Down, "HTTP 503 (busy)"},
	} {
		b.script(c.script)
		turn := b.turn(artifacts.Reviewer, "scripted/m")
		if turn.Silence = time.Minute; i == 3 {
			turn.Patience = time.Second
		}
		_, err := b.find().Run(b.Context(), turn)
		if wantCause(b, err, c.want, c.words); len(b.server.Requests()) != i+1 {
			b.Errorf("%q was retried", c.script)
		}
	}
}

func TestGeminisWaysOfNotAnswering(t *testing.T) {
	b := onPinned(t, "")
	candidate := func(part, finish string) http.HandlerFunc {
		return reply(200, `data: {"candidates": [{"content": {"role": "model", "parts": [`+part+`]}, "finishReason": "`+finish+
			`"}], "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 10}}`+"\n\n")
	}
	url := b.serve(candidate(`{"text": "Hm.", "thought": true}`, "STOP"), candidate("", "MALFORMED_FUNCTION_CALL"), candidate(`{"text": "Done."}`, "STOP"),
		reply(400, `{"error": {"code": 400, "status": "INVALID_ARGUMENT", "message": "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."}}`))
	b.configure("opencode.json", `{"provider": {"gemini": {"npm": "@ai-sdk/google", "options": {"baseURL": "`+url+`", "apiKey": "x"}, "models": {"m": {}}}}}`)
	turn := b.turn(artifacts.Reviewer, "gemini/m")
	for _, words := range []string{"empty answer", "MALFORMED_FUNCTION_CALL"} {
		_, err := b.find().Run(b.Context(), turn)
		wantCause(b, err, NoAnswer, words)
		turn.Continues = true
	}
	b.answers(turn, "Done.")
	_, err := b.find().Run(b.Context(), turn)
	wantCause(b, err, Overflow, "outgrew the context")
}

func TestAPromptThatTheProviderCutGivesNoAnswer(t *testing.T) {
	onBoth(t, "say APPROVED\nand tokens 4096", func(b *bench) {
		turn := b.turn(artifacts.Reviewer, "scripted/m")
		turn.Prompt = strings.Repeat("word ", 7200)
		_, err := b.find().Run(b.Context(), turn)
		wantCause(b, err, PromptCut, "4096 tokens of 36 kB", "context size")
	})
}

func TestOnlyTheFirstCountOfALongPromptCanShowACut(t *testing.T) {
	for _, c := range []struct {
		bytes int
		usage []string
		cut   bool
	}{
		{36_000, []string{`"input": 4499`}, true},
		{36_000, []string{`"input": 4500`, `"input": 10`}, false},
		{36_000, []string{`"input": 10, "cache": {"read": 3000, "write": 3000}`}, false},
		{36_000, []string{`"input": 10, "output": 9000`}, true},
		{36_000, []string{`"output": 10`}, false},
		{16_000, []string{`"input": 10`}, false},
	} {
		track := tracker{Turn: &Turn{Prompt: strings.Repeat("x", c.bytes)}, watch: func(Event) {}, steps: map[string]*step{}}
		for i, usage := range c.usage {
			track.finish(fmt.Sprint(i), "stop", gjson.Parse(`{"tokens": {`+usage+`}}`))
		}
		if errors.Is(track.problem(""), PromptCut) != c.cut {
			t.Errorf("%v: %v", c, track.problem(""))
		}
	}
}

func TestEventsThatWereNotWrittenAreNoEmptyAnswer(t *testing.T) {
	b := onPinned(t, "say REVISE")
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip(err)
	}
	defer full.Close()
	turn := b.turn(artifacts.Reviewer, "scripted/m")
	turn.Launch = func(ctx context.Context, call sandbox.Call) (int, error) {
		call.Stdout = full
		return launch(ctx, call)
	}
	_, err = b.find().Run(b.Context(), turn)
	wantCause(b, err, "", "disk")
}

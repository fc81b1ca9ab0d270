package opencode

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"seconder/artifacts"
)

func (b *bench) model(name string) (Model, error) { return b.find().Model(b.Context(), name) }

// starts counts how often OpenCode has run a command, by its own log.
func (b *bench) starts() int {
	return strings.Count(contents(b, b.home+"/.local/share/opencode/log"), "cli starting")
}

func TestAModelThatCannotBeCalledIsRefusedBeforeAnyIs(t *testing.T) {
	b := onPinned(t, "")
	for name, want := range map[string][]string{
		"":                {"no model is chosen", "--model PROVIDER/MODEL", "You have 1, such as:\n  scripted/m\n", "[run]\n  model = \"scripted/m\""},
		"m":               {`"m" does not name a provider`},
		"scripted/nope":   {`provider "scripted" has no model "nope"`},
		"scripted/m#nope": {`no variant "nope" (it has low, medium, high)`},
	} {
		_, err := b.model(name)
		wantError(t, err, want...)
	}
	b.configure("opencode.jsonc", `{"plugin": ["acme-auth@1"], "provider": {"acme": {"models": {"m": {}}}}}`)
	_, err := b.model("acme/m")
	wantError(t, err, `provider "acme"`, "needs a plugin", "acme-auth@1")

	b.configure("opencode.jsonc", `{"provider": {"scripted": {"models": {"chat": {"tool_call": false}}}}}`)
	_, err = b.model("scripted/chat")
	wantError(t, err, "scripted/chat cannot call tools")

	program := b.find()
	program.Dir = filepath.Join(b.dir, "sub")
	b.write(filepath.Join(b.dir, ".opencode", "opencode.jsonc"), `{/* ours */ "providers": {"team": {}},}`)
	_, err = program.Model(b.Context(), "team/m")
	wantError(t, err, b.dir+"/.opencode/opencode.jsonc, which a run does not read", "copy the provider into "+b.home)

	b.configure("opencode.jsonc", `{"disabled_providers": ["scripted"]}`)
	_, err = b.model("scripted/m")
	wantError(t, err, `provider "scripted"`, "switched off")

	b.configure("opencode.jsonc", `{"provider": `)
	_, err = b.model("scripted/m")
	if wantError(t, err, "opencode.jsonc is malformed"); len(b.server.Requests()) > 0 {
		t.Error("a model was called")
	}
}

func TestTheUsersProviderWorksAsItIsWritten(t *testing.T) {
	b := onPinned(t, "model org/real\nsay Done.")
	b.configure("key.txt", "from-a-file-{env:HOME}\n")
	b.configure("opencode.json", "\ufeff{\r\n// \"model\": \"{file:gone}\",\r\n"+`"model": "scripted/m",
			"provider": {"mine": {"npm": "@ai-sdk/openai-compatible", /* a comment */
				"options": {"baseURL": "{env:ADDRESS}", "apiKey": "{file:./key.txt}", "timeout": {env:PATIENCE},},
				"models": {"big": {"name": "`+strings.Repeat("x", 200_000)+`"}}}},}`)
	b.configure("opencode.jsonc", `{"model": {"providerID": "mine", "model": "a.b/c", "variant": "deep"},
			"providers": {"mine": {"models": {"a.b/c": {"modelID": "org/real", "limit": {"context": 40000, "output": 7000},
				"variants": [{"id": "deep", "body": {"depth": 9}}]}}}}}`)
	b.env = b.env.With("ADDRESS="+b.server.URL, "PATIENCE=60000")

	turn := b.turn(artifacts.Reviewer, "")
	recipient := "mine at " + strings.TrimSuffix(strings.TrimPrefix(b.server.URL, "http://"), "/v1")
	if m := turn.Model; m.Name != "mine/a.b/c#deep" || m.Recipient != recipient || m.PromptBytes != 45_000 {
		b.Errorf("got %s, to %s, with room for %d", m.Name, m.Recipient, m.PromptBytes)
	}
	b.answers(turn, "Done.")
	if request := b.server.Requests()[0]; request.Key != "from-a-file-{env:HOME}" || gjson.Get(request.Body, "depth").Int() != 9 {
		b.Errorf("the provider got the key %q and %s", request.Key, request.Body)
	}
}

func TestAProviderOfTheCatalogKeepsItsLoginPriceAndLimit(t *testing.T) {
	const name = "deepseek-v4-pro"
	onBoth(t, "model "+name+"\nsay Done.", func(b *bench) {
		b.useCatalog()
		b.configure("opencode.json", `{"provider": {"deepseek": {"options": {"baseURL": "$URL"}}}}`)
		b.env = b.env.With("DEEPSEEK_API_KEY=from-a-variable")
		turn := b.turn(artifacts.Reviewer, "deepseek/"+name+"#high")
		catalog, err := os.ReadFile(turn.Model.provider.vars.Get("OPENCODE_MODELS_PATH"))
		b.check(err)
		if got := gjson.GetBytes(catalog, "@keys").Raw; got != `["deepseek"]` {
			b.Errorf("the trimmed catalog has %s", got)
		}
		b.answers(turn, "Done.")

		all, err := b.find().listModels(b.Context(), turn.Model.provider.vars.Without("OPENCODE_MODELS_PATH"), atOnce)
		b.check(err)
		whole := provider{id: "deepseek", model: name}.modelIn(all)
		price := (whole.Get("cost.0.input").Float()*1000 + whole.Get("cost.0.output").Float()*100) / 1e6
		if cost := b.eventsOf(StepFinished)[0].Cost; cost == 0 || math.Abs(cost-price) > 1e-12 {
			b.Errorf("the step cost %g, want %g", cost, price)
		}
		if room := turn.Model.PromptBytes; room != promptBytes(whole.Get("limit")) || room < 1e6 || b.server.Requests()[0].Key != "from-a-variable" {
			b.Errorf("room for %d bytes, and the key %q", room, b.server.Requests()[0].Key)
		}
	})
}

func TestWhatIsLearntIsKeptUntilItMayHaveChanged(t *testing.T) {
	b := onPinned(t, "")
	b.useCatalog()
	window := 100_000
	catalog := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, catalogOf("new", b.server.URL, window))
	}))
	defer catalog.Close()
	download := func() {
		program := b.find()
		program.query(b.Context(), "delete from kv") // or OpenCode would wait five minutes
		if !program.refreshCatalog(b.Context(), nil) {
			t.Fatal("no catalog was downloaded")
		}
	}
	room := func() int {
		model, err := b.model("new/m")
		b.check(err)
		if model.provider.vars.Get("OPENCODE_MODELS_PATH") == "" {
			t.Error("the catalog is not trimmed")
		}
		return model.PromptBytes
	}
	b.env = b.env.With("OPENCODE_MODELS_URL="+catalog.URL, "NEW_KEY=x", "OPENCODE_DISABLE_MODELS_FETCH=0")
	download()
	first := room()

	anHourPasses := func() {
		cached, err := filepath.Glob(b.home + "/.cache/seconder/opencode/*")
		b.check(err)
		for _, file := range cached {
			b.check(os.Chtimes(file, time.Time{}, time.Now().Add(-briefly)))
		}
	}
	anHourPasses()
	if starts := b.starts(); room() != first || b.starts() != starts {
		t.Error("OpenCode was started again, though nothing has changed")
	}
	window *= 2
	download()
	anHourPasses()
	if second := room(); first != 144_000 || second != 294_000 {
		t.Errorf("room for %d, then for %d", first, second)
	}

	b.env = b.env.Without("NEW_KEY")
	_, err := b.model("new/m")
	wantError(t, err, "not logged in")
}

func TestAModelOfALocalServerNeedsNoDefinition(t *testing.T) {
	b := onPinned(t, "model qwen:7b\nsay Done.")
	b.configure("opencode.json", `{"provider": {"ollama": {"options": {"baseURL": "$URL"}, "models": {"big": {"limit": {"context": 100000, "output": 1000}}}}}}`)
	turn := b.turn(artifacts.Reviewer, "ollama/qwen:7b")
	big, err := b.model("ollama/big")
	b.check(err)
	if host := strings.TrimPrefix(turn.Model.Recipient, "ollama at "); !strings.Contains(b.server.URL, host) {
		b.Fatalf("the prompt would go to %s", host)
	}
	if b.answers(turn, "Done."); turn.Model.PromptBytes != 32_364 || big.PromptBytes != 144_000 {
		b.Errorf("room for %d, and for %d where the user has given the limit", turn.Model.PromptBytes, big.PromptBytes)
	}
}

func TestAPromptLeavesRoomForToolsAndTheAnswer(t *testing.T) {
	for limit, want := range map[string]int{
		`{"context": 200000, "output": 64000}`:                   247_500,
		`{"context": 400000, "input": 272000, "output": 128000}`: 403_500,
		`{"context": 8000, "output": 8000}`:                      9_000,
		`{"context": 16000, "output": 4000}`:                     13_500,
		`{"context": 6000}`:                                      4_500,
		`{"context": 2000}`:                                      0,
		`{"context": 0, "output": 0}`:                            139_500,
	} {
		if got := promptBytes(gjson.Parse(limit)); got != want {
			t.Errorf("%s: got %d, want %d", limit, got, want)
		}
	}
}

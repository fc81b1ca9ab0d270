package opencode

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"seconder/artifacts"
	"seconder/internal/modeltest"
)

// catalogOf is a catalog of one provider with one model, named m.
func catalogOf(provider, api string, window int) string {
	return fmt.Sprintf(`{%q: {"id": %[1]q, "name": "P", "env": ["NEW_KEY"], "npm": "@ai-sdk/openai-compatible", "api": %q,
		"models": {"m": {"id": "m", "name": "M", "release_date": "2026-01-01", "attachment": false, "reasoning": false, "tool_call": true,
		"modalities": {"input": ["text"], "output": ["text"]}, "limit": {"context": %d, "output": 1000}}}}}`, provider, api, window)
}

func TestAModelNewerThanOpenCodeIsFoundInAFreshHome(t *testing.T) {
	b := onPinned(t, "say Done.")
	b.useCatalog()
	catalog := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(3 * time.Second)
		fmt.Fprint(w, catalogOf("new", b.server.URL, 100_000))
	}))
	defer catalog.Close()
	b.env = b.env.With("OPENCODE_MODELS_URL="+catalog.URL, "OPENCODE_DISABLE_MODELS_FETCH=0", "NEW_KEY=x")
	turn := b.turn(artifacts.Reviewer, "new/m")
	if b.answers(turn, "Done."); turn.Model.PromptBytes != 144_000 || turn.Model.Priced {
		t.Errorf("got %+v", turn.Model)
	}
}

func TestCopilotsOwnListGivesTheModelsLimitsAndHost(t *testing.T) {
	b := onPinned(t, "model live\nsay Done.")
	scripted, err := url.Parse(b.server.URL)
	b.check(err)
	copilot := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/models" {
			httputil.NewSingleHostReverseProxy(scripted).ServeHTTP(w, r)
			return
		}
		time.Sleep(2 * time.Second)
		const model = `{"id": %q, "name": "M", "version": "1", "model_picker_enabled": true, "supported_endpoints": ["/chat/completions"],
			"billing": {"token_prices": {"batch_size": 1000000, "default": {"input_price": 800, "output_price": 2000}}},
			"capabilities": {"family": "m", "supports": {"tool_calls": true, "reasoning_effort": ["high"]},
			"limits": {"max_context_window_tokens": 64000, "max_prompt_tokens": 33000, "max_output_tokens": 4000}}}`
		fmt.Fprintf(w, `{"data": [`+model+`,`+model+`]}`, "m", "live")
	}))
	defer copilot.Close()
	b.write(b.home+"/catalog.json", catalogOf("github-copilot", b.serve(), 100_000)) // No request may go to the catalog's host.
	b.write(b.home+"/logins.json", `[{"id": "cred_1", "integrationID": "github-copilot", "label": "mine", "active": true, "value": {"type": "oauth",
		"methodID": "device", "access": "made-up-token", "refresh": "made-up-token", "expires": 0, "metadata": {"apiEndpoint": "`+copilot.URL+`"}}}]`)
	b.env = b.env.With("OPENCODE_MODELS_PATH=" + b.home + "/catalog.json")
	_, err = b.find().ask(b.Context(), nil, "auth", "import", "--standalone", b.home+"/logins.json")
	b.check(err)

	known, err := b.model("github-copilot/m")
	b.check(err)
	turn := b.turn(artifacts.Reviewer, "github-copilot/live#high")
	for _, model := range []Model{known, turn.Model} {
		if model.PromptBytes != 45_000 || model.Recipient != "github-copilot at "+copilot.Listener.Addr().String() || !model.Priced {
			t.Errorf("%s goes to %s, with room for %d", model.Name, model.Recipient, model.PromptBytes)
		}
	}
	b.answers(turn, "Done.")
	if request := b.server.Requests()[0]; gjson.Get(request.Body, "reasoning_effort").Str != "high" || b.eventsOf(StepFinished)[0].Cost == 0 {
		t.Errorf("the variant or the price is lost: %+v, %.300s", b.events, request.Body)
	}
	if strings.Contains(contents(b, b.home+"/.cache/seconder"), "made-up-token") {
		t.Error("the login is in the cache")
	}
}

func TestOpenCodesOwnProvidersForAnthropicAndOpenAI(t *testing.T) {
	const patch = `{"patchText": "*** Begin Patch\n*** Add File: a b.txt\n+a\n*** Update File: old.txt\n*** Move to: new.txt\n@@\n-old\n+new\n*** End Patch"}`
	b := onPinned(t, "model claude-sonnet-4-5\nwrite c.txt\nsay Done.\nmodel gpt-5\ncall patch "+patch+"\nsay Done.")
	b.useCatalog()
	b.configure("opencode.json", `{"provider": {"anthropic": {"options": {"baseURL": "$URL", "apiKey": "x"}}, "openai": {"options": {"baseURL": "$URL", "apiKey": "x"}}}}`)
	b.write(filepath.Join(b.dir, "old.txt"), "old\n")
	for _, c := range []struct {
		model, paths, file string
		protocol           modeltest.Protocol
	}{
		{"anthropic/claude-sonnet-4-5", "c.txt", "c.txt", modeltest.Messages},
		{"openai/gpt-5", "a b.txt, old.txt, new.txt", "new.txt", modeltest.Responses},
	} {
		turn := b.turn(artifacts.Builder, c.model)
		turn.Silence = time.Minute
		b.answers(turn, "Done.")
		requests, calls := b.server.Requests(), b.eventsOf(ToolCalled)
		if requests[len(requests)-1].Protocol != c.protocol || len(calls) != 1 || calls[0].Input != c.paths || !exists(filepath.Join(b.dir, c.file)) || !turn.Model.Priced {
			t.Errorf("%s: %+v", c.model, calls)
		}
	}
}

// An Azure deployment is a copy of a catalog's model under another id, so each of those must survive being restated.
func TestADefinitionRestatesAModelFaithfully(t *testing.T) {
	b := onPinned(t, "")
	b.useCatalog()
	const config = `{"providers": {"azure": {"settings": {"baseURL": %q, "resourceName": "mine", "apiKey": "x"}, "models": {%s}}}}`
	program, host := b.find(), b.serve()
	list := func(models ...string) listing {
		all, err := program.listModels(b.Context(), []string{configVariable(0) + "=" + fmt.Sprintf(config, host, strings.Join(models, ","))}, atOnce)
		b.check(err)
		return all.of("azure")
	}
	originals := list()
	var copies []string
	for _, entry := range originals {
		copies = append(copies, fmt.Sprintf(`"copy-%s": %s`, entry.Get("id").Str, definition(entry, program.Masker)))
	}
	restated := list(copies...)
	for _, entry := range originals {
		const fields = "[modelID,package,settings,headers,body,limit,cost,variants,capabilities,compatibility]"
		if got := (provider{id: "azure", model: "copy-" + entry.Get("id").Str}).modelIn(restated); !reflect.DeepEqual(got.Get(fields).Value(), entry.Get(fields).Value()) {
			b.Fatalf("got %s\nwant %s", got.Raw, entry.Raw)
		}
	}
	if len(originals) < 10 {
		b.Errorf("the catalog has %d of Azure's models", len(originals))
	}
}

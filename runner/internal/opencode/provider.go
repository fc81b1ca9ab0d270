package opencode

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"seconder/internal/environ"
	"seconder/profiles"
)

// provider is all of the user's configuration that a run gets.
type provider struct {
	id, model   string       // its own, and that of the chosen model
	canonical   []string     // the providers whose catalog entries it inherits
	definitions []string     // what the documents say of them, as JSON
	vars        environ.Vars // the same, for the files of the private config folder
	plugins     []string     // the user's, which the run goes without
}

func (p provider) ids() []string { return append([]string{p.id}, p.canonical...) }

// maxVariable is somewhat less than the most that Linux passes in one variable.
const maxVariable = 120_000

// anyProvider keeps the configuration of them all.
const anyProvider = "*"

// provider cuts the configuration down to one provider. The documents stay
// apart, so that it is OpenCode that merges them, in its own way.
func (c config) provider(id, model string) (provider, error) {
	p := provider{id: id, model: model}
	for _, doc := range c {
		if canonical := gjson.GetBytes(doc.Providers[id], "canonical").Str; canonical != "" {
			p.canonical = append(p.canonical, canonical)
		}
	}
	var docs []document
	for _, doc := range append(localServer(id, model), c...) {
		doc.Model, doc.Plugin, doc.Plugins = nil, nil, nil
		doc.Provider, doc.Providers = p.keep(doc.Provider), p.keep(doc.Providers)
		doc.Policies, doc.Experimental.Policies = ofProviders(doc.Policies), ofProviders(doc.Experimental.Policies)
		if !reflect.ValueOf(doc).IsZero() {
			docs = append(docs, doc)
		}
	}
	if len(docs) > len(configFiles) {
		return p, fmt.Errorf("provider %q is configured in %d places, and seconder can pass on %d; join two of them", id, len(docs), len(configFiles))
	}
	for i, doc := range docs {
		text, err := json.Marshal(doc)
		if err != nil {
			return p, fmt.Errorf("configuration of provider %q: %w", id, err)
		}
		p.vars = append(p.vars, configVariable(i)+"="+string(profiles.Literal(text)))
	}
	if id != "opencode" {
		// Otherwise OpenCode replaces a model that it lacks with a free hosted one.
		p.vars = append(p.vars, "OPENCODE_DISABLE_FREE_MODELS=1")
	}
	return p, nil
}

// keep picks this provider's entries from those of a document, and adds them to its definitions.
func (p *provider) keep(all map[string]json.RawMessage) map[string]json.RawMessage {
	var own map[string]json.RawMessage
	renamed := map[string]string{"azure-cognitive-services": "azure", "google-vertex-anthropic": "google-vertex"} // by OpenCode
	for _, id := range slices.Sorted(maps.Keys(all)) {
		if p.id != anyProvider && !slices.Contains(p.ids(), cmp.Or(renamed[id], id)) {
			continue
		}
		definition := all[id]
		if len(definition) > maxVariable {
			definition = withOneModel(definition, p.model)
		}
		if own == nil {
			own = map[string]json.RawMessage{}
		}
		own[id], p.definitions = definition, append(p.definitions, string(definition))
	}
	return own
}

func withOneModel(definition []byte, model string) []byte {
	models := map[string]json.RawMessage{}
	if entry := gjson.GetBytes(definition, "models."+gjson.Escape(model)); entry.Exists() {
		models[model] = json.RawMessage(entry.Raw)
	}
	if short, err := sjson.SetBytes(definition, "models", models); err == nil {
		return short
	}
	return definition
}

// ofProviders keeps the policies that say which providers and logins may be used.
// No other may pass: a policy of the user's outranks one of the profile's.
func ofProviders(policies []policy) (kept []policy) {
	for _, p := range policies {
		// "integration.use" on "plugin:NAME" is another spelling of "plugin.use".
		if p.Action == "provider.use" || p.Action == "integration.use" && !strings.Contains(p.Resource, ":") {
			kept = append(kept, p)
		}
	}
	return kept
}

// localServer defines a model of a server on this machine. OpenCode would discover it by probing
// ports, which the profile switches off. The context is a guess on the small side, since such
// a server may cut a prompt short without saying so; a limit in the user's configuration wins.
func localServer(id, model string) config {
	port := map[string]int{"lmstudio": 1234, "ollama": 11434, "vllm": 8000}[id]
	if port == 0 {
		return nil
	}
	return config{{Providers: map[string]json.RawMessage{id: fmt.Appendf(nil, `{"package": "@opencode/ai/providers/openai-compatible",
		"settings": {"baseURL": "http://127.0.0.1:%d/v1"}, "models": {"%s": {"limit": {"context": 32768, "output": 8192}}}}`, port, escape(model))}}}
}

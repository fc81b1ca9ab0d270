package opencode

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Model is a model that OpenCode has confirmed it can call.
type Model struct {
	Name        string // PROVIDER/MODEL[#variant]
	Recipient   string // the provider and its host
	PromptBytes int    // the most that a prompt may hold
	Priced      bool   // its price is known, so that a step's cost of 0 means free

	provider   provider
	definition json.RawMessage // of a model that OpenCode finds only by asking its provider
}

// facts are what OpenCode says about a model. They hold no key, and are cached.
type facts struct {
	Host        string
	Variants    []string
	PromptBytes int
	Priced      bool
	NoTools     bool
	Definition  json.RawMessage `json:",omitempty"`
	Catalog     string          // the file of the trimmed one, if that gives the same model as the whole
}

// Model checks a name, or with "" finds the default in the user's OpenCode
// configuration. It calls no model, and starts OpenCode only to learn something new.
func (p *Program) Model(ctx context.Context, name string) (Model, error) {
	config, err := readConfig(p.env)
	if err != nil {
		return Model{}, err
	}
	if name = cmp.Or(name, config.defaultModel()); name == "" {
		return Model{}, p.noModel(ctx, config)
	}
	plain, variant, varied := strings.Cut(name, "#")
	providerID, id, _ := strings.Cut(plain, "/")
	if providerID == "" || id == "" {
		return Model{}, fmt.Errorf("model %q does not name a provider and a model; %s", name, p.howToChoose())
	}
	provider, err := config.provider(providerID, id)
	if err != nil {
		return Model{}, err
	}
	p.learnKeys(provider.definitions)
	provider.plugins = config.plugins(userFolder(p.env))
	known, err := p.facts(ctx, provider)
	if err != nil {
		return Model{}, p.Masker.Error(err)
	}
	if known.NoTools {
		return Model{}, fmt.Errorf("model %s cannot call tools, so it could open no file; choose another, "+
			"or if it can, set its tool_call to true in OpenCode's configuration", plain)
	}
	if varied && variant != "default" && !slices.Contains(known.Variants, variant) {
		return Model{}, fmt.Errorf("model %s has no variant %q (it has %s); name one of those, or leave out the #",
			plain, variant, cmp.Or(strings.Join(known.Variants, ", "), "none"))
	}
	if known.Catalog != "" {
		provider.vars = provider.vars.With("OPENCODE_MODELS_PATH=" + known.Catalog)
	}
	model := Model{Name: name, Recipient: providerID, PromptBytes: known.PromptBytes, Priced: known.Priced, provider: provider, definition: known.Definition}
	if known.Host != "" {
		model.Recipient += " at " + known.Host
	}
	return model, nil
}

// facts returns what is known of the chosen model, from the cache if it can.
func (p *Program) facts(ctx context.Context, provider provider) (known facts, err error) {
	unlock, err := p.lock(ctx) // The facts are never cached before the database is set up.
	if err != nil {
		return known, err
	}
	defer unlock()
	file, catalog, err := p.trimmedCatalog(ctx, provider.ids())
	if err != nil {
		return known, err
	}
	variables := slices.Clone(passedOn) // and those that can log in to the provider
	for _, name := range gjson.GetBytes(catalog, "@values.#.env|@flatten").Array() {
		variables = append(variables, name.Str)
	}
	keys := []string{"model", p.Version, p.database(), p.learnLogins(ctx), provider.id, provider.model, file, string(catalog)}
	fresh := long
	if _, err := os.Stat(p.database()); err != nil {
		fresh = 0 // Learning again sets it up.
	} else if provider.discovers() {
		fresh = briefly
	}
	_, data, err := p.remember(fresh, func() ([]byte, error) { return p.learn(ctx, provider, file, catalog) },
		slices.Concat(keys, provider.vars, p.env.Only(variables...))...)
	if err != nil {
		return known, err
	}
	return known, json.Unmarshal(data, &known)
}

// learn asks OpenCode about the model, and whether the trimmed catalog changes anything in it.
func (p *Program) learn(ctx context.Context, provider provider, file string, catalog []byte) ([]byte, error) {
	var models listing
	if len(catalog) > 0 && !provider.discovers() {
		// On an error, the whole catalog is tried below.
		models, _ = p.listModels(ctx, provider.vars.With("OPENCODE_MODELS_PATH="+file), atOnce)
	}
	trimmed := provider.modelIn(models)
	// The whole catalog adds nothing to a provider that only the user's configuration defines.
	if custom := len(provider.definitions) > 0 && string(bytes.TrimSpace(catalog)) == "{}"; !custom || !trimmed.Exists() {
		var err error
		if models, err = p.lookUp(ctx, provider); err != nil {
			return nil, err
		}
	}
	p.learnLogins(ctx) // The first start of OpenCode takes over those of version 1.
	entry := provider.modelIn(models)
	if !entry.Exists() {
		return nil, p.unknown(provider, models)
	}
	known := facts{PromptBytes: promptBytes(entry.Get("limit")), NoTools: entry.Get("capabilities.tools").Type == gjson.False}
	// The catalog gives 0 for a price that it does not know.
	known.Priced = entry.Get("cost.#(output>0)").Exists() || slices.ContainsFunc(provider.definitions, func(definition string) bool {
		return gjson.Get(definition, "models."+gjson.Escape(provider.model)+".cost").Exists()
	})
	if provider.discovers() {
		known.Definition = definition(entry, p.Masker)
	}
	if entry.Raw == trimmed.Raw || known.Definition != nil && gjson.GetBytes(catalog, gjson.Escape(provider.id)).Exists() {
		known.Catalog = file
	}
	if address, err := url.Parse(entry.Get("settings.baseURL").Str); err == nil {
		known.Host = address.Host
	}
	for _, variant := range entry.Get("variants.#.id").Array() {
		known.Variants = append(known.Variants, variant.Str)
	}
	return json.Marshal(known)
}

// BytesPerToken is a cautious mean: code and diffs take more tokens than prose, which has about 4.
const BytesPerToken = 3

// promptBytes gives the prompt half of the tokens that the model can take in,
// and leaves the rest for what its tools return. In a small context, it gives more than half.
func promptBytes(limit gjson.Result) int {
	const (
		unknownContext = 128_000
		longestAnswer  = 32_000
		toolTokens     = 3_000 // the descriptions of the tools
		smallPrompt    = 3_000 // the instructions, and a short plan or diff
	)
	window := cmp.Or(limit.Get("context").Int(), unknownContext)
	input := window - min(cmp.Or(limit.Get("output").Int(), longestAnswer), longestAnswer, window/4)
	input = min(input, cmp.Or(limit.Get("input").Int(), input))
	free := max(input-toolTokens, 0)
	return int(max(free/2, min(free, smallPrompt)) * BytesPerToken)
}

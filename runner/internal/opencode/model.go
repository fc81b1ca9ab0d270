package opencode

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"seconder/internal/environ"
)

// Model is a model that OpenCode has confirmed it can call.
type Model struct {
	Name        string // PROVIDER/MODEL[#variant]
	Recipient   string // the provider and its host
	PromptBytes int    // the most that a prompt may hold
	Priced      bool   // its price is known, so that a step's cost of 0 means free

	configured bool            // its provider is not only the catalog's, so its limits may be a guess
	definition json.RawMessage // of a model that OpenCode finds only by asking its provider
	vars       environ.Vars    // the provider's configuration, and the catalog
	plugins    []string        // the user's, which the run goes without
}

// ids returns the provider's id and the model's, without a variant.
func (m Model) ids() (provider, model string) {
	plain, _, _ := strings.Cut(m.Name, "#")
	provider, model, _ = strings.Cut(plain, "/")
	return provider, model
}

// facts are what OpenCode says about a model. They hold no key, and are cached.
type facts struct {
	Host        string
	Variants    []string
	PromptBytes int
	Priced      bool
	NoTools     bool
	Definition  json.RawMessage `json:",omitempty"`
	Trimmed     bool            // the trimmed catalog gives the same model as the whole one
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
	model := Model{Name: name, configured: len(provider.definitions) > 0, vars: provider.vars, plugins: config.plugins(userFolder(p.env))}
	known, catalog, err := p.facts(ctx, model, provider)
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
	if known.Trimmed {
		model.vars = model.vars.With("OPENCODE_MODELS_PATH=" + catalog)
	}
	model.Recipient, model.PromptBytes, model.Priced, model.definition = providerID, known.PromptBytes, known.Priced, known.Definition
	if known.Host != "" {
		model.Recipient += " at " + known.Host
	}
	return model, nil
}

// facts returns what is known of the model, from the cache if it can, and the file of the trimmed catalog.
func (p *Program) facts(ctx context.Context, model Model, provider provider) (known facts, file string, err error) {
	// Several OpenCodes that set up or migrate one database at once fail. Under
	// this lock the first does it alone: the facts are never cached before that is done.
	unlock, err := lock(ctx, filepath.Join(p.cache, "start.lock"))
	if err != nil {
		return known, "", err
	}
	defer unlock()
	file, catalog, err := p.trimmedCatalog(ctx, provider.ids)
	if err != nil {
		return known, "", err
	}
	var variables []string // those that can log in to the provider
	for _, name := range gjson.GetBytes(catalog, "@values.#.env|@flatten").Array() {
		variables = append(variables, name.Str)
	}
	keys := slices.Concat([]string{"model", p.Version, p.database(), p.learnLogins(ctx), provider.ids[0], provider.model, string(catalog)}, provider.vars, p.env.Only(append(variables, passed...)...))
	learn := func() ([]byte, error) { return p.learn(ctx, model, provider, file, catalog) }
	if _, err := os.Stat(p.database()); err != nil {
		_ = os.Remove(p.entry(keys)) // Learning again sets up the database. Most likely nothing is cached.
	}
	fresh := long
	if provider.discovers() {
		fresh = briefly
	}
	_, data, err := p.remember(fresh, learn, keys...)
	if err != nil {
		return known, "", err
	}
	return known, file, json.Unmarshal(data, &known)
}

// learn asks OpenCode about the model, and whether the trimmed catalog changes anything in it.
func (p *Program) learn(ctx context.Context, model Model, provider provider, file string, catalog []byte) ([]byte, error) {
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
		return nil, p.unknown(model, models)
	}
	known := facts{Trimmed: entry.Raw == trimmed.Raw, PromptBytes: promptBytes(entry.Get("limit")), NoTools: entry.Get("capabilities.tools").Type == gjson.False}
	// The catalog gives 0 for a price that it does not know.
	known.Priced = entry.Get("cost.#(output>0)").Exists() || slices.ContainsFunc(provider.definitions, func(definition string) bool {
		return gjson.Get(definition, "models."+gjson.Escape(provider.model)+".cost").Exists()
	})
	if provider.discovers() {
		known.Definition = definition(entry, p.Masker)
		known.Trimmed = known.Definition != nil && gjson.GetBytes(catalog, gjson.Escape(provider.ids[0])).Exists()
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

package opencode

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"seconder/internal/environ"
	"seconder/internal/secret"
)

// OpenCode starts with its catalog, and then in the background downloads a newer one and asks some providers
// for the user's own models, limits and host. No call waits for that, and a run would not either.

// discoveryTime is a little more than OpenCode gives each of those requests.
const discoveryTime = 11 * time.Second

// discovers reports whether OpenCode asks this provider for its models.
func (p provider) discovers() bool {
	if p.id == "azure" {
		return !strings.Contains(strings.Join(p.definitions, ""), `"baseURL"`)
	}
	return slices.Contains([]string{"github-copilot", "claude-agent", "digitalocean", "gitlab", "modal"}, p.id)
}

// discovered waits until the provider's models have changed. If they came before the first listing, it waits in vain.
func (p provider) discovered() settled {
	var first listing
	var start time.Time
	return func(all listing, log string) bool {
		models, known := all.of(p.id), p.modelIn(all).Exists()
		if start.IsZero() {
			first, start = models, time.Now()
		}
		patience := discoveryTime
		switch corrects := p.id == "github-copilot" || p.id == "azure"; { // The others only add to the catalog.
		case known && !corrects, len(models) == 0 && p.id != "claude-agent": // It is not logged in.
			patience = 0
		case known:
			patience /= 2
		}
		changed := !slices.EqualFunc(models, first, func(a, b gjson.Result) bool { return a.Raw == b.Raw })
		return changed || time.Since(start) >= patience || strings.Contains(log, "failed to sync")
	}
}

// lookUp lists the provider's models once all that OpenCode can learn of this one has arrived.
func (p *Program) lookUp(ctx context.Context, provider provider) (listing, error) {
	list := func() (listing, error) {
		if !provider.discovers() {
			return p.listModels(ctx, provider.vars, atOnce)
		}
		// A new catalog would look like the provider's answer.
		return p.listModels(ctx, provider.vars.With("OPENCODE_DISABLE_MODELS_FETCH=1"), provider.discovered())
	}
	models, err := list()
	if err != nil || provider.modelIn(models).Exists() || !p.refreshCatalog(ctx, provider.vars) {
		return models, err
	}
	return list()
}

// refreshCatalog has OpenCode download its catalog, and reports whether there may be a new one.
func (p *Program) refreshCatalog(ctx context.Context, vars environ.Vars) (fresh bool) {
	if off := strings.ToLower(p.env.Get("OPENCODE_DISABLE_MODELS_FETCH")); off == "1" || off == "true" || p.env.Get("OPENCODE_MODELS_PATH") != "" {
		return false
	}
	start := time.Now()
	_, _ = p.listModels(ctx, vars, func(_ listing, log string) bool { // A failure leaves the model unknown.
		// OpenCode downloads none within five minutes of the last.
		fresh = p.query(ctx, "select 1 from kv where key like 'models-dev:%:meta' and time_updated > (unixepoch() - 300) * 1000") != ""
		return fresh || time.Since(start) > discoveryTime || strings.Contains(log, "Failed to fetch models")
	})
	return fresh
}

// definition restates a listed model as configuration, so that a run has it from its start. Keys stay out, since it is cached.
func definition(entry gjson.Result, masker *secret.Masker) json.RawMessage {
	text := entry.Get(`{modelID,family,package,body,limit,cost,compatibility,capabilities,"variants":variants.#.{id,settings},"settings":settings.{baseURL,endpoint}}`).Raw
	if masker.Text(text) != text {
		return nil
	}
	return json.RawMessage(text)
}

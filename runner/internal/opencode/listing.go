package opencode

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"seconder/internal/environ"
	"seconder/internal/secret"
)

// listing is the models that OpenCode could call, as its API describes them.
type listing []gjson.Result

// of keeps one provider's.
func (l listing) of(provider string) listing {
	return slices.DeleteFunc(slices.Clone(l), func(entry gjson.Result) bool { return entry.Get("providerID").Str != provider })
}

// modelIn returns the entry of the chosen model.
func (p provider) modelIn(models listing) gjson.Result {
	for _, entry := range models.of(p.ids[0]) {
		if entry.Get("id").Str == p.model {
			return entry
		}
	}
	return gjson.Result{}
}

// settled says whether a listing will do. OpenCode goes on to add to it in the background, and logs what fails there.
type settled func(models listing, log string) bool

func atOnce(listing, string) bool { return true }

// listModels starts OpenCode's server, and asks it for its models until they are settled.
func (p *Program) listModels(ctx context.Context, vars environ.Vars, done settled) (models listing, err error) {
	damage := p.untilReady(ctx, func() bool {
		models, err = p.pollModels(ctx, vars, done)
		return err == nil || !strings.Contains(err.Error(), notReady)
	})
	if err != nil {
		return nil, cmp.Or(damage, p.damage(ctx), fmt.Errorf("ask OpenCode for its models: %w", cmp.Or(context.Cause(ctx), err)))
	}
	return models, nil
}

func (p *Program) pollModels(ctx context.Context, vars environ.Vars, done settled) (listing, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	log, err := newSpool(p.cache)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	password := rand.Text()
	server := p.command(ctx, vars.With("OPENCODE_PASSWORD="+password, "OPENCODE_PRINT_LOGS=1"), "serve", "--stdio", "--port=0")
	input, inputErr := server.StdinPipe()
	output, outputErr := server.StdoutPipe()
	// It ends when its input does, and is killed if that takes too long.
	server.Stderr, server.Cancel = log.File, func() error { return input.Close() }
	if err := cmp.Or(inputErr, outputErr, server.Start()); err != nil {
		return nil, err
	}
	defer func() {
		cancel()
		_ = server.Wait() // Its work is done or has failed by now.
	}()
	line, _ := bufio.NewReader(output).ReadString('\n')
	address := gjson.Get(line, "url").Str
	if address == "" {
		return nil, errors.New("its server exited " + notReady + aside(log.tail(500)))
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address+"/api/model", nil)
	if err != nil {
		return nil, err
	}
	for request.SetBasicAuth("opencode", password); ; time.Sleep(100 * time.Millisecond) {
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return nil, err
		}
		body, err := io.ReadAll(response.Body)
		switch err = cmp.Or(err, response.Body.Close()); {
		case response.StatusCode == http.StatusServiceUnavailable: // Its providers are still starting.
		case err != nil || response.StatusCode != http.StatusOK:
			return nil, cmp.Or(err, errors.New(response.Status+aside(string(body))))
		default:
			if models := gjson.GetBytes(body, `data.#(package!="")#`).Array(); done(models, log.tail(maxString)) {
				return models, nil
			}
		}
	}
}

// OpenCode starts with its catalog, and then in the background downloads a newer one and asks some providers
// for the user's own models, limits and host. No call waits for that, and a run would not either.

// discoveryTime is a little more than OpenCode gives each of those requests.
const discoveryTime = 11 * time.Second

// discovers reports whether OpenCode asks this provider for its models.
func (p provider) discovers() bool {
	if p.ids[0] == "azure" {
		return !strings.Contains(strings.Join(p.definitions, ""), `"baseURL"`)
	}
	return slices.Contains([]string{"github-copilot", "claude-agent", "digitalocean", "gitlab", "modal"}, p.ids[0])
}

// discovered waits until the provider's models have changed. If they came before the first listing, it waits in vain.
func (p provider) discovered() settled {
	var first listing
	var start time.Time
	return func(all listing, log string) bool {
		models, known := all.of(p.ids[0]), p.modelIn(all).Exists()
		if start.IsZero() {
			first, start = models, time.Now()
		}
		patience := discoveryTime
		switch corrects := p.ids[0] == "github-copilot" || p.ids[0] == "azure"; { // The others only add to the catalog.
		case known && !corrects, len(models) == 0 && p.ids[0] != "claude-agent": // It is not logged in.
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

package opencode

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"seconder/internal/environ"
)

// listing is the models that OpenCode could call, as its API describes them.
type listing []gjson.Result

// of keeps one provider's.
func (l listing) of(provider string) listing {
	return slices.DeleteFunc(slices.Clone(l), func(entry gjson.Result) bool { return entry.Get("providerID").Str != provider })
}

// modelIn returns the entry of the chosen model.
func (p provider) modelIn(models listing) gjson.Result {
	for _, entry := range models.of(p.id) {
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

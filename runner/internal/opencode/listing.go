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

func (l listing) find(provider, id string) gjson.Result {
	for _, entry := range l.of(provider) {
		if entry.Get("id").Str == id {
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
	damage := p.untilReady(ctx, func() string {
		if models, err = p.pollModels(ctx, vars, done); err == nil {
			return ""
		}
		return err.Error()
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
	logged := func() string {
		text, _ := io.ReadAll(io.LimitReader(log.reader(), maxString)) // It only ends a wait early, or adds to an error.
		return string(text)
	}
	password := rand.Text()
	address, stop, err := p.serve(ctx, vars.With("OPENCODE_PASSWORD="+password, "OPENCODE_PRINT_LOGS=1"), log.File)
	if err != nil {
		return nil, fmt.Errorf("%w%s", err, aside(logged()[max(0, len(logged())-500):]))
	}
	defer stop()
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
			if models := gjson.GetBytes(body, `data.#(package!="")#`).Array(); done(models, logged()) {
				return models, nil
			}
		}
	}
}

// serve starts a server of OpenCode's on loopback, as --standalone does. It ends when its input does.
func (p *Program) serve(ctx context.Context, vars environ.Vars, log io.Writer) (address string, stop func(), err error) {
	server, err := p.command(ctx, vars, "serve", "--stdio", "--port=0")
	if err != nil {
		return "", nil, err
	}
	server.Stderr = log
	input, inputErr := server.StdinPipe()
	output, outputErr := server.StdoutPipe()
	if err := cmp.Or(inputErr, outputErr, server.Start()); err != nil {
		return "", nil, err
	}
	stop = func() {
		_ = input.Close()
		defer time.AfterFunc(grace, func() { _ = server.Process.Kill() }).Stop()
		_ = server.Wait() // Its work is done or has failed by now.
	}
	line, _ := bufio.NewReader(output).ReadString('\n')
	if address = gjson.Get(line, "url").Str; address == "" {
		stop()
		return "", nil, errors.New("its server exited " + notReady)
	}
	return address, stop, nil
}

package judge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"seconder/gate/internal/proxy"
	"seconder/gate/policy"
)

// MaxRequestBytes is the most that Ollama takes at /v1/systemone.
const MaxRequestBytes = 64 << 10

const maxReplyBytes = 1 << 20

type request struct {
	Model     string              `json:"model"`
	State     state               `json:"state"`
	KeepAlive string              `json:"keep_alive"`
	Questions map[string]question `json:"questions"`
}

type state struct {
	Command  string   `json:"command"`
	Dir      string   `json:"working_directory"`
	Scripts  []file   `json:"scripts,omitzero"`
	Wrappers []string `json:"trusted_proxy_prefixes,omitzero"`
}

type file struct {
	Path      string `json:"path"`
	Contents  string `json:"contents"`
	Truncated bool   `json:"truncated"`
}

type answer struct {
	Noul *float64 `json:"noul"`
}

// encode shortens the longest texts until the request fits, and reports whether it cut any.
func encode(config *policy.Config, asked []question, c Case) (body []byte, cut bool, err error) {
	r := request{Model: config.Model, KeepAlive: config.KeepAlive, Questions: map[string]question{}}
	for _, q := range asked {
		q.Type = "noul" // It is answered with the probability of yes.
		r.Questions[q.name] = q
	}
	for most := MaxRequestBytes; most > 0; most = most * 7 / 8 {
		head := func(text string) string {
			cut = cut || len(text) > most
			return text[:min(len(text), most)]
		}
		r.State = state{Command: head(c.Command), Dir: c.Dir}
		for _, text := range c.Scripts {
			r.State.Scripts = append(r.State.Scripts, file{text.Path, head(text.Content), len(text.Content) > most})
		}
		if c.Route.Has(proxy.Open) {
			r.State.Wrappers = config.Proxy.TrustedPrefixes
		}
		var out bytes.Buffer
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(false) // Shell is full of & < >, at six bytes each if escaped.
		if err := encoder.Encode(r); err != nil || out.Len() <= MaxRequestBytes {
			return out.Bytes(), cut, err
		}
	}
	return nil, false, fmt.Errorf("the policy's questions alone are over the judge's limit of %d KiB; shorten them", MaxRequestBytes>>10)
}

func post(ctx context.Context, judge policy.Judge, body []byte) (map[string]answer, error) {
	status, data, err := exchange(ctx, judge, body)
	var reply struct {
		Answers map[string]answer `json:"answers"`
		Error   string            `json:"error"`
	}
	invalid := json.Unmarshal(data, &reply)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("no answer within %v; raise timeout_ms, or keep_alive if the model was loading", judge.Timeout.Duration())
	case err != nil:
		err = fmt.Errorf("%w; is Ollama running at ollama_url?", err)
	case status == http.StatusNotFound:
		err = fmt.Errorf("status 404: %.200s; it takes Ollama 0.35 or later, and `ollama pull %s`", cmp.Or(reply.Error, "not found"), judge.Model)
	case status != http.StatusOK || reply.Error != "":
		err = fmt.Errorf("status %d: %.200s", status, cmp.Or(reply.Error, http.StatusText(status)))
	case invalid != nil:
		return nil, fmt.Errorf("invalid Nimble response: %w", invalid)
	default:
		return reply.Answers, nil
	}
	return nil, fmt.Errorf("Nimble request failed: %w", err) //nolint:staticcheck // A name.
}

func exchange(ctx context.Context, judge policy.Judge, body []byte) (status int, reply []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, judge.Timeout.Duration())
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(judge.URL, "/")+"/v1/systemone", bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	// The command goes to ollama_url and nowhere else: through no proxy of the environment, and after no redirect.
	client := http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	return response.StatusCode, reply, err
}

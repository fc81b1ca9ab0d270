package modeltest

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"time"
)

// A step with a short prompt reports this usage, which at the prices of Config costs one cent.
const (
	promptTokens     = 1000
	completionTokens = 100
)

// object is a JSON object on its way out.
type object = map[string]any

// answer plays the step. The request's number keeps the ids of tool calls apart.
func (s Step) answer(ctx context.Context, w http.ResponseWriter, request Request, number int) {
	if err := s.meet(ctx); err != nil {
		s = Step{Status: http.StatusBadRequest, Text: err.Error()}
	}
	if s.Status != 0 {
		w.Header().Set("Content-Type", "application/json")
		if s.RetryAfter != "" {
			w.Header().Set("Retry-After", s.RetryAfter)
		}
		w.WriteHeader(s.Status)
		fmt.Fprintf(w, "%s", encode(object{"error": object{"message": s.Text}}))
		return
	}

	w.Header().Set("Content-Type", "text/event-stream")
	send := func(events []object) {
		for _, event := range events {
			if kind, named := event["type"]; named {
				fmt.Fprintf(w, "event: %s\n", kind)
			}
			fmt.Fprintf(w, "data: %s\n\n", encode(event))
		}
	}
	s.Tokens = cmp.Or(s.Tokens, request.tokens())
	content, end := request.Protocol.events(s, number)
	send(content)
	if s.Hang && http.NewResponseController(w).Flush() == nil {
		<-ctx.Done()
	}
	if s.Cut || s.Hang {
		return
	}
	if send(end); request.Protocol == Chat {
		fmt.Fprint(w, "data: [DONE]\n\n")
	}
}

// meet lets a test act in the middle of a run, through the step's two files.
func (s Step) meet(ctx context.Context) error {
	if s.Touch != "" {
		if err := os.WriteFile(s.Touch, nil, 0o600); err != nil {
			return err
		}
	}
	for s.Await != "" && ctx.Err() == nil {
		if _, err := os.Stat(s.Await); err == nil {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return ctx.Err()
}

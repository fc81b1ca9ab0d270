package modeltest

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"time"
)

// Every step reports this usage, which at the prices of Setup costs one cent.
const (
	promptTokens     = 1000
	completionTokens = 100
)

// object is a JSON object on its way out.
type object = map[string]any

// answer plays the step. The request's number keeps the ids of tool calls apart.
func (s Step) answer(ctx context.Context, w http.ResponseWriter, number int) {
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
	send := func(choice, usage object) {
		choice["index"] = 0
		fmt.Fprintf(w, "data: %s\n\n", encode(object{"id": fmt.Sprint("step-", number), "choices": []object{choice}, "usage": usage}))
	}
	send(object{"delta": object{"role": "assistant", "content": s.Text}}, nil)
	finish := "stop"
	for i, call := range s.Calls {
		finish = "tool_calls"
		send(object{"delta": object{"tool_calls": []object{{
			"index": i, "id": fmt.Sprintf("call_%d_%d", number, i), "type": "function",
			"function": object{"name": call.Tool, "arguments": call.Arguments},
		}}}}, nil)
	}
	if s.Hang && http.NewResponseController(w).Flush() == nil {
		<-ctx.Done()
	}
	if s.Cut || s.Hang {
		return
	}
	prompt := cmp.Or(s.Tokens, promptTokens)
	send(object{"delta": object{}, "finish_reason": cmp.Or(s.Finish, finish)},
		object{"prompt_tokens": prompt, "completion_tokens": completionTokens, "total_tokens": prompt + completionTokens})
	fmt.Fprint(w, "data: [DONE]\n\n")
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

package modeltest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"time"
)

// Protocol is a provider's streaming API, named by the last part of its path.
type Protocol string

// The protocols that a Server speaks.
const (
	Chat      Protocol = "completions" // OpenAI's Chat Completions
	Messages  Protocol = "messages"    // Anthropic's
	Responses Protocol = "responses"   // OpenAI's
)

func callID(number, i int) string { return fmt.Sprintf("call_%d_%d", number, i) }

// chatEvents returns a step's server-sent events: those that carry its content, and those that end it.
func chatEvents(s Step, number int) (content, end []object) {
	chunk := func(choice, usage object) object {
		choice["index"] = 0
		return object{"id": fmt.Sprint("step-", number), "choices": []object{choice}, "usage": usage}
	}
	content, finish := []object{chunk(object{"delta": object{"role": "assistant", "content": s.Text}}, nil)}, "stop"
	for i, call := range s.Calls {
		finish = "tool_calls"
		content = append(content, chunk(object{"delta": object{"tool_calls": []object{{
			"index": i, "id": callID(number, i), "type": "function", "function": object{"name": call.Tool, "arguments": call.Arguments},
		}}}}, nil))
	}
	usage := object{"prompt_tokens": s.Tokens, "completion_tokens": completionTokens, "total_tokens": s.Tokens + completionTokens}
	return content, []object{chunk(object{"delta": object{}, "finish_reason": cmp.Or(s.Finish, finish)}, usage)}
}

func messagesEvents(s Step, number int) (content, end []object) {
	content, finish := []object{{"type": "message_start", "message": object{
		"id": fmt.Sprint("msg_", number), "type": "message", "role": "assistant", "model": "scripted", "content": []object{},
		"usage": object{"input_tokens": s.Tokens, "output_tokens": 0},
	}}}, "end_turn"
	block := func(start, delta object) {
		index := len(content) / 3
		content = append(content, object{"type": "content_block_start", "index": index, "content_block": start},
			object{"type": "content_block_delta", "index": index, "delta": delta}, object{"type": "content_block_stop", "index": index})
	}
	if s.Text != "" {
		block(object{"type": "text", "text": ""}, object{"type": "text_delta", "text": s.Text})
	}
	for i, call := range s.Calls {
		finish = "tool_use"
		block(object{"type": "tool_use", "id": callID(number, i), "name": call.Tool, "input": object{}},
			object{"type": "input_json_delta", "partial_json": call.Arguments})
	}
	finish = cmp.Or(map[string]string{"length": "max_tokens", "content_filter": "refusal"}[s.Finish], s.Finish, finish)
	return content, []object{
		{"type": "message_delta", "delta": object{"stop_reason": finish}, "usage": object{"output_tokens": completionTokens}},
		{"type": "message_stop"},
	}
}

func responsesEvents(s Step, number int) (content, end []object) {
	id := fmt.Sprint("resp_", number)
	content = []object{{"type": "response.created", "response": object{"id": id}}}
	item := func(whole object, kind, delta string) {
		index := len(content) / 3
		whole["id"] = fmt.Sprintf("item_%d_%d", number, index)
		start := object{"type": whole["type"], "id": whole["id"], "role": whole["role"], "call_id": whole["call_id"], "name": whole["name"]}
		maps.DeleteFunc(start, func(_ string, value any) bool { return value == nil })
		content = append(content, object{"type": "response.output_item.added", "output_index": index, "item": start},
			object{"type": "response." + kind + ".delta", "output_index": index, "item_id": whole["id"], "delta": delta},
			object{"type": "response.output_item.done", "output_index": index, "item": whole})
	}
	if s.Text != "" {
		item(object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": s.Text}}}, "output_text", s.Text)
	}
	for i, call := range s.Calls {
		kind, field := "function_call", "arguments"
		if call.Tool == "apply_patch" { // Codex's, which takes free text
			kind, field = "custom_tool_call", "input"
		}
		item(object{"type": kind, "call_id": callID(number, i), "name": call.Tool, field: call.Arguments}, kind+"_"+field, call.Arguments)
	}
	usage := object{"input_tokens": s.Tokens, "output_tokens": completionTokens, "total_tokens": s.Tokens + completionTokens}
	kind, response := "response.completed", object{"id": id, "usage": usage}
	if s.Finish != "" {
		reason := cmp.Or(map[string]string{"length": "max_output_tokens"}[s.Finish], s.Finish)
		kind, response["incomplete_details"] = "response.incomplete", object{"reason": reason}
	}
	return content, []object{{"type": kind, "response": response}}
}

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
	events := chatEvents
	switch request.Protocol {
	case Messages:
		events = messagesEvents
	case Responses:
		events = responsesEvents
	}
	content, end := events(s, number)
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

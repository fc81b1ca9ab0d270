package modeltest

import (
	"cmp"
	"fmt"
	"maps"
)

// Protocol is a provider's streaming API, named by the last part of its path.
type Protocol string

// The protocols that a Server speaks.
const (
	Chat      Protocol = "completions" // OpenAI's Chat Completions
	Messages  Protocol = "messages"    // Anthropic's
	Responses Protocol = "responses"   // OpenAI's
)

// events returns a step's server-sent events: those that carry its content, and those that end it.
func (p Protocol) events(s Step, number int) (content, end []object) {
	switch p {
	case Messages:
		return messagesEvents(s, number)
	case Responses:
		return responsesEvents(s, number)
	default:
		return chatEvents(s, number)
	}
}

func callID(number, i int) string { return fmt.Sprintf("call_%d_%d", number, i) }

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
		block(object{"type": "tool_use", "id": callID(number, i), "name": call.Tool, "input": object{}}, object{"type": "input_json_delta", "partial_json": call.Arguments})
	}
	finish = cmp.Or(map[string]string{"length": "max_tokens", "content_filter": "refusal"}[s.Finish], s.Finish, finish)
	return content, []object{{"type": "message_delta", "delta": object{"stop_reason": finish}, "usage": object{"output_tokens": completionTokens}}, {"type": "message_stop"}}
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
		item(object{"type": "function_call", "call_id": callID(number, i), "name": call.Tool, "arguments": call.Arguments}, "function_call_arguments", call.Arguments)
	}
	kind, response := "response.completed", object{"id": id, "usage": object{"input_tokens": s.Tokens, "output_tokens": completionTokens}}
	if s.Finish != "" {
		kind, response["incomplete_details"] = "response.incomplete", object{"reason": cmp.Or(map[string]string{"length": "max_output_tokens"}[s.Finish], s.Finish)}
	}
	return content, []object{{"type": kind, "response": response}}
}

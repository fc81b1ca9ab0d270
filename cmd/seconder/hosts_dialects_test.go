package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"seconder/internal/modeltest"
)

// A dialect writes, as the JSON of server-sent events, a call of a tool or else the last word.
type dialect func(id string, call modeltest.Call) []string

// serveDialect plays a model that makes the calls one by one, for a host that does not speak modeltest's API.
func serveDialect(t *testing.T, speak dialect, calls []modeltest.Call) (url string, sent func() string) {
	var mu sync.Mutex
	var bodies strings.Builder
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		bodies.Write(body)
		var call modeltest.Call
		if len(calls) > 0 && gjson.GetBytes(body, "tools.#").Int() > 0 {
			call, calls = calls[0], calls[1:]
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range speak(fmt.Sprint("call_", bodies.Len()), call) {
			fmt.Fprintf(w, "event: %s\ndata: %s\n\n", gjson.Get(event, "type").Str, event)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, func() string {
		mu.Lock()
		defer mu.Unlock()
		return bodies.String()
	}
}

func jsonText(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func anthropicMessages(id string, call modeltest.Call) []string {
	block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":"done"}`, "end_turn"
	if call.Tool != "" {
		block, stop = `{"type":"tool_use","id":"`+id+`","name":"`+call.Tool+`","input":{}}`, "tool_use"
		delta = `{"type":"input_json_delta","partial_json":` + jsonText(call.Arguments) + `}`
	}
	return []string{
		`{"type":"message_start","message":{"id":"msg_` + id + `","type":"message","role":"assistant","model":"m","content":[],"usage":{"input_tokens":1,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":` + block + `}`,
		`{"type":"content_block_delta","index":0,"delta":` + delta + `}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"` + stop + `"},"usage":{"output_tokens":1}}`,
		`{"type":"message_stop"}`,
	}
}

func openAIResponses(id string, call modeltest.Call) []string {
	item := `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"done"}]}`
	if call.Tool != "" {
		item = `{"type":"function_call","call_id":"` + id + `","name":"` + call.Tool + `","arguments":` + jsonText(call.Arguments) + `}`
	}
	if call.Tool == "apply_patch" { // It takes free text.
		item = `{"type":"custom_tool_call","call_id":"` + id + `","name":"apply_patch","input":` + jsonText(call.Arguments) + `}`
	}
	return []string{
		`{"type":"response.output_item.done","item":` + item + `}`,
		`{"type":"response.completed","response":{"id":"resp_` + id + `"}}`,
	}
}

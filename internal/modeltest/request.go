package modeltest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Request is what a model was sent for one step.
type Request struct {
	Time     time.Time
	Model    string
	Key      string   // the bearer token
	Tools    []string // the names of the tools on offer
	Messages []Message
	Body     string // the whole of it, as JSON
}

// Message is one message of a Request. Its role is system, user, assistant or tool.
type Message struct{ Role, Text string }

func parseRequest(header http.Header, body []byte) Request {
	request := Request{Time: time.Now(), Key: strings.TrimPrefix(header.Get("Authorization"), "Bearer "), Body: string(body)}
	request.Model = gjson.Get(request.Body, "model").Str
	for _, name := range gjson.Get(request.Body, "tools.#.function.name").Array() {
		request.Tools = append(request.Tools, name.Str)
	}
	for _, message := range gjson.Get(request.Body, "messages").Array() {
		var parts []string
		// Content is a string or a list of parts; Array makes a list of either.
		for _, part := range message.Get("content").Array() {
			if part.IsObject() {
				part = part.Get("text")
			}
			parts = append(parts, part.Str)
		}
		for _, call := range message.Get("tool_calls.#.function").Array() {
			parts = append(parts, call.Get("name").Str+" "+call.Get("arguments").Str)
		}
		request.Messages = append(request.Messages, Message{message.Get("role").Str, strings.Join(parts, "\n")})
	}
	return request
}

// resultTag is the last opening tag of a result block that the user has shown.
func (r Request) resultTag() string {
	for _, message := range slices.Backward(r.Messages) {
		if at := strings.LastIndex(message.Text, "<SECONDER_RESULT id="); at >= 0 && message.Role == "user" {
			return strings.SplitAfterN(message.Text[at:], ">", 2)[0]
		}
	}
	return "<SECONDER_RESULT>"
}

// IsTitle reports whether OpenCode asks for a session's title, which uses up no step.
func (r Request) IsTitle() bool {
	return len(r.Tools) == 0 && len(r.Messages) > 0 &&
		(strings.HasPrefix(r.Messages[0].Text, "You name conversations") || strings.HasPrefix(r.Messages[0].Text, "You are a title generator"))
}

// String is a line "=== MODEL, tools: A B", then each message under a line "--- ROLE".
func (r Request) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "=== %s, tools: %s\n", r.Model, strings.Join(r.Tools, " "))
	for _, message := range r.Messages {
		fmt.Fprintf(&text, "--- %s\n%s\n", message.Role, message.Text)
	}
	return text.String()
}

package modeltest

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Request is what a model was sent for one step.
type Request struct {
	Time     time.Time
	Protocol Protocol
	Model    string
	Key      string
	Tools    []string // the names of the tools on offer
	Messages []Message
	Body     string // the whole of it, as JSON
}

// Message is one message of a Request. Its role is system, user, assistant or tool.
type Message struct{ Role, Text string }

func parseRequest(r *http.Request, body string) Request {
	request := Request{
		Time: time.Now(), Protocol: Protocol(path.Base(r.URL.Path)), Model: gjson.Get(body, "model").Str, Body: body,
		Key: cmp.Or(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), r.Header.Get("X-Api-Key")),
	}
	for _, tool := range gjson.Get(body, "tools").Array() {
		request.Tools = append(request.Tools, cmp.Or(tool.Get("function.name").Str, tool.Get("name").Str))
	}
	if system := text(gjson.Get(body, "[system,instructions]")); system != "" {
		request.Messages = append(request.Messages, Message{"system", system})
	}
	for _, message := range gjson.Get(body, "[messages,input]|@flatten").Array() {
		role := cmp.Or(message.Get("role").Str, "assistant")
		if message.Get("output").Exists() || message.Get("content.0.tool_use_id").Exists() {
			role = "tool"
		}
		request.Messages = append(request.Messages, Message{role, text(message)})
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

// text returns the words in a message of any protocol, or in a part of one. A tool call is its name and its arguments.
func text(part gjson.Result) string {
	switch {
	case part.IsArray():
		var texts []string
		for _, inner := range part.Array() {
			if inner.Type != gjson.Null {
				texts = append(texts, text(inner))
			}
		}
		return strings.Join(texts, "\n")
	case !part.IsObject():
		return part.Str
	case part.Get("name").Exists():
		return part.Get("name").Str + " " + cmp.Or(part.Get("arguments").Str, part.Get("input").Raw)
	}
	return text(part.Get("[text,content,output,tool_calls,function]"))
}

// tokens is the size to report for the prompt. A long one is counted, since a small figure would mean that it was cut.
func (r Request) tokens() int {
	const long, bytesPerToken = 16_000, 4
	if slices.ContainsFunc(r.Messages, func(m Message) bool { return m.Role == "user" && len(m.Text) > long }) {
		return len(r.String()) / bytesPerToken
	}
	return promptTokens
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

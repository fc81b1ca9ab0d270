// Package modeltest is a scripted model on loopback, so that the real OpenCode
// can be run with no account and no network. Call Parse, Start, and then
// Server.Setup for the environment of an OpenCode that knows only this model.
//
// It answers in the Protocol that it is asked in. It understands nothing: all
// that it takes from a prompt is the tag that it writes for <SECONDER_RESULT>.
package modeltest

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"seconder/internal/environ"
)

// Server serves a Script.
type Server struct {
	URL      string   // the base URL, ending in /v1
	Protocol Protocol // what Config tells OpenCode to speak; Chat if it is empty

	server   *http.Server
	mu       sync.Mutex
	script   Script
	requests []Request
}

// Start serves the script on a free loopback port until Close.
func Start(script Script) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the scripted model: %w", err)
	}
	s := &Server{URL: "http://" + listener.Addr().String() + "/v1", script: Script{}}
	s.Add(script)
	s.server = &http.Server{Handler: http.HandlerFunc(s.serve)}
	go func() { _ = s.server.Serve(listener) }() // Serve returns only once Close is called.
	return s, nil
}

// Close stops the server, and ends any request that hangs.
func (s *Server) Close() error { return s.server.Close() }

// Add queues more steps, in place of one that repeats. OpenCode learns of a new
// model only from the next Setup.
func (s *Server) Add(script Script) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, added := range script {
		model := s.script.model(name)
		model.Context = cmp.Or(added.Context, model.Context)
		model.Steps = append(slices.DeleteFunc(model.Steps, func(step Step) bool { return step.Repeat }), added.Steps...)
	}
}

// Requests returns every request so far, in order.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Sent is all that the models were sent, as plain text to search.
func (s *Server) Sent() string {
	var text strings.Builder
	for _, request := range s.Requests() {
		text.WriteString(request.String())
	}
	return text.String()
}

// Whole answers for a Step's Text. Agree stands for Done if the prompt asks for a claim, and for Approve if not.
const (
	Approve = `<SECONDER_RESULT>{"verdict": "APPROVED", "summary": "It holds.", "limitations": [], "findings": []}</SECONDER_RESULT>`
	Done    = `<SECONDER_RESULT>{"claim": "done", "summary": "Done."}</SECONDER_RESULT>`
	Agree   = "<SECONDER_AGREE>"
)

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // The client has gone.
	}
	if r.Method != http.MethodPost {
		http.NotFound(w, r) // OpenCode tries a WebSocket first with some providers.
		return
	}
	request := parseRequest(r, string(body))
	step, number := s.next(request)
	if step.Improvise != nil {
		step = step.Improvise(request)
	}
	if step.Text == Agree && strings.Contains(request.String(), `{"claim": `) {
		step.Text = Done
	} else if step.Text == Agree {
		step.Text = Approve
	}
	step.Text = strings.ReplaceAll(step.Text, "<SECONDER_RESULT>", request.resultTag())
	step.answer(r.Context(), w, request, number)
}

// next records the request, and returns its step and its number.
func (s *Server) next(request Request) (Step, int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, request)
	model, number := s.script[request.Model], len(s.requests)
	if request.IsTitle() {
		return Step{Text: "A scripted session"}, number
	}
	if model == nil || len(model.Steps) == 0 {
		return Step{Status: http.StatusBadRequest, Text: "the script has no step left for model " + request.Model}, number
	}
	step := model.Steps[0]
	if !step.Repeat {
		model.Steps = model.Steps[1:]
	}
	return step, number
}

// The scripted model NAME is "scripted/NAME" to OpenCode, which sends it Key.
const (
	Provider = "scripted"
	Key      = "scripted-key-0123456789"
)

// Config is an opencode.json that names the script's models, and no default one.
func (s *Server) Config() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	models := object{}
	for name, model := range s.script {
		entry := object{"name": name, "tool_call": true, "cost": object{"input": 8, "output": 20}}
		if model.Context != 0 {
			entry["limit"] = object{"context": model.Context, "output": model.Context / 8}
		}
		models[name] = entry
	}
	sdk := cmp.Or(map[Protocol]string{Messages: "anthropic", Responses: "openai"}[s.Protocol], "openai-compatible")
	return encode(object{
		"provider": object{Provider: object{
			"npm": "@ai-sdk/" + sdk, "options": object{"baseURL": s.URL, "apiKey": Key}, "models": models,
		}},
		// These would call on the machine's local model servers.
		"plugins": []string{"-opencode.provider.lmstudio", "-opencode.provider.ollama", "-opencode.provider.vllm"},
	})
}

// Setup makes dir the home folder of a throwaway, offline OpenCode that knows the
// script's models, and returns env changed to use it. Find the OpenCode program
// first and name it in SECONDER_OPENCODE: the cache folder moves too.
func (s *Server) Setup(dir string, env environ.Vars) (environ.Vars, error) {
	env = slices.DeleteFunc(slices.Clone(env), func(pair string) bool { return strings.HasPrefix(pair, "OPENCODE_") }).With(
		"HOME="+dir, "USERPROFILE="+dir,
		"XDG_CONFIG_HOME="+filepath.Join(dir, ".config"), "XDG_CACHE_HOME="+filepath.Join(dir, ".cache"),
		"XDG_DATA_HOME="+filepath.Join(dir, ".local", "share"), "XDG_STATE_HOME="+filepath.Join(dir, ".local", "state"),
		"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_FREE_MODELS=1",
		"NO_PROXY=127.0.0.1", "no_proxy=127.0.0.1",
	)
	folder := filepath.Join(env.ConfigHome(), "opencode")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, fmt.Errorf("set up a throwaway OpenCode: %w", err)
	}
	return env, os.WriteFile(filepath.Join(folder, "opencode.json"), s.Config(), 0o600)
}

package modeltest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"seconder/internal/environ"
)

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

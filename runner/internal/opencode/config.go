package opencode

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"seconder/internal/environ"
)

// document is what matters here of one of the user's OpenCode config files.
// OpenCode has an old and a new spelling for most things, and reads both.
type document struct {
	Model   json.RawMessage   `json:"model,omitempty"`
	Plugin  []json.RawMessage `json:"plugin,omitempty"`
	Plugins []json.RawMessage `json:"plugins,omitempty"`

	Provider     map[string]json.RawMessage `json:"provider,omitempty"`
	Providers    map[string]json.RawMessage `json:"providers,omitempty"`
	Enabled      json.RawMessage            `json:"enabled_providers,omitempty"`
	Disabled     json.RawMessage            `json:"disabled_providers,omitempty"`
	Policies     []policy                   `json:"policies,omitempty"`
	Experimental struct {
		Policies []policy `json:"policies,omitempty"`
	} `json:"experimental,omitzero"`
}

type policy struct {
	Action   string `json:"action"`
	Resource string `json:"resource"`
	Effect   string `json:"effect"`
}

// config is the user's documents, in the order that OpenCode reads them.
type config []document

func userFolder(env environ.Vars) string {
	return cmp.Or(env.Get("OPENCODE_CONFIG_DIR"), filepath.Join(env.ConfigHome(), "opencode"))
}

// readConfig refuses a malformed document. OpenCode would skip it, and with it
// the address of a proxy that the user's requests are meant to go through.
func readConfig(env environ.Vars) (config, error) {
	var docs config
	add := func(name, dir string, text []byte) error {
		var doc document
		if err := doc.parse(text, dir, env); err != nil {
			return fmt.Errorf("OpenCode's configuration in %s is malformed: %w; mend it", name, err)
		}
		docs = append(docs, doc)
		return nil
	}
	folder := userFolder(env)
	for _, file := range []string{filepath.Join(folder, "opencode.json"), filepath.Join(folder, "opencode.jsonc"), env.Get("OPENCODE_CONFIG")} {
		text, err := os.ReadFile(file)
		if err == nil {
			err = add(file, filepath.Dir(file), text)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	err := add("OPENCODE_CONFIG_CONTENT", folder, []byte(env.Get("OPENCODE_CONFIG_CONTENT")))
	return docs, err
}

// parse expands {env:X} and {file:X} as OpenCode does. Left to OpenCode, a relative path would
// start in the private config folder, and the keys that they yield could not be masked.
func (d *document) parse(text []byte, dir string, env environ.Vars) error {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return err
	}
	expand := func(variable func(string) string) []byte {
		expanded := substitute(string(text), "env", func(name string) string { return variable(env.Get(name)) })
		expanded = substitute(expanded, "file", func(path string) string {
			if rest, ok := strings.CutPrefix(path, "~/"); ok {
				path = filepath.Join(env.Home(), rest)
			} else if !filepath.IsAbs(path) {
				path = filepath.Join(dir, path)
			}
			content, _ := os.ReadFile(path) // To OpenCode, a file that cannot be read is empty.
			return escape(strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff")))
		})
		return pretty.Ugly(pretty.Spec([]byte(expanded)))
	}
	// A variable may hold JSON, so it is inserted as it is. It is escaped only if that makes the document invalid.
	plain := expand(func(value string) string { return value })
	if !json.Valid(plain) {
		plain = expand(escape)
	}
	if len(plain) == 0 {
		return nil
	}
	return json.Unmarshal(plain, d)
}

// substitute replaces each {kind:X} in text.
func substitute(text, kind string, value func(string) string) string {
	return regexp.MustCompile(`\{`+kind+`:[^}]+\}`).ReplaceAllStringFunc(text, func(reference string) string {
		return value(reference[len(kind)+2 : len(reference)-1])
	})
}

// escape gives text as it stands inside a JSON string that JavaScript wrote.
func escape(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // Any string can be encoded.
	return quoted.String()[1 : quoted.Len()-len("\"\n")]
}

// defaultModel is the configured one as PROVIDER/MODEL[#variant], or "".
func (c config) defaultModel() string {
	for _, doc := range slices.Backward(c) {
		model := gjson.ParseBytes(doc.Model)
		if model.IsObject() {
			return strings.TrimSuffix(model.Get("providerID").Str+"/"+model.Get("model").Str+"#"+model.Get("variant").Str, "#")
		}
		if model.Str != "" {
			return model.Str
		}
	}
	return ""
}

// plugins names the user's plugins: those that are configured, and those in the folder.
func (c config) plugins(folder string) []string {
	var names []string
	for _, doc := range c {
		for _, raw := range slices.Concat(doc.Plugin, doc.Plugins) {
			entry := gjson.ParseBytes(raw)
			name := cmp.Or(entry.Str, entry.Get("package").Str, entry.Get("0").Str)
			if name != "" && !strings.HasPrefix(name, "-") && !strings.HasPrefix(name, "opencode.") {
				names = append(names, name)
			}
		}
	}
	for _, sub := range []string{"plugin", "plugins"} {
		entries, _ := os.ReadDir(filepath.Join(folder, sub)) // Most users have neither.
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	return names
}

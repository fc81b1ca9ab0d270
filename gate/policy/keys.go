package policy

import (
	"net/url"
	"path"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"seconder/gate/internal/script"
	"seconder/gate/rules"
	"seconder/internal/config"
	"seconder/internal/secret"
)

// Config is the policy in force, in the shape of config.toml; package config
// explains the tags. It is safe for concurrent reading.
type Config struct {
	Judge
	OnError    Action       `toml:"on_error" oneof:"allow ask deny" repository:"higher"`
	OnPass     Action       `toml:"on_pass" oneof:"allow ask" repository:"higher"`
	Proxy      Proxy        `toml:"proxy"`
	Scripts    Scripts      `toml:"script_inspection"`
	Exceptions []*Exception `toml:"exceptions" repository:"add"` // in the order in which they are tried
	Run        struct {
		EnvExempt secret.Exempt `toml:"env_exempt" is:"glob" pattern:"true"`
	} `toml:"run"`

	origins config.Origins
	rest    RunKeys
}

// Judge says which questions are put to Ollama, and how. With none, nothing is sent.
// A repository may not add a question, since that sends commands to a model.
type Judge struct {
	URL       string       `toml:"ollama_url" is:"address"`
	Model     string       `toml:"model" is:"phrase"`
	Timeout   Milliseconds `toml:"timeout_ms" range:"1"`
	KeepAlive string       `toml:"keep_alive" is:"phrase"`
	Harm      struct {
		Enabled      bool    `toml:"enabled"`
		Threshold    float64 `toml:"deny_threshold" is:"probability" repository:"lower"`
		Instructions string  `toml:"instructions"`
	} `toml:"harm"`
	Special          []string    `toml:"special_instructions" is:"phrase"`
	SpecialThreshold float64     `toml:"special_instructions_deny_threshold" is:"probability" repository:"lower"`
	Custom           []*Question `toml:"custom_questions"`
}

// Proxy is the route that network commands must take.
type Proxy struct {
	Enabled             bool      `toml:"enabled"`
	Required            string    `toml:"required_proxy" is:"proxy"`
	NetworkThreshold    float64   `toml:"network_threshold" is:"probability" repository:"lower"`
	ComplianceThreshold float64   `toml:"compliance_threshold" is:"probability" repository:"higher"`
	Instructions        string    `toml:"instructions"`
	TrustedPrefixes     []string  `toml:"trusted_prefixes" is:"phrase" pattern:"true"`
	Preflight           Preflight `toml:"preflight"`
}

// Preflight is the live test of the proxy.
type Preflight struct {
	Enabled    bool         `toml:"enabled"`
	ProxyURL   string       `toml:"proxy_url" is:"proxy"` // "" means the required proxy
	CheckURL   string       `toml:"check_url" is:"address or empty"`
	Timeout    Milliseconds `toml:"timeout_ms" range:"1"`
	TTLSeconds int          `toml:"ttl_seconds"`
}

// Scripts says how much of a line's scripts is read, and what each problem leads to.
type Scripts struct {
	script.Limits
	OnTruncated    Action `toml:"on_truncated" oneof:"allow ask deny" repository:"higher"`
	OnUnreadable   Action `toml:"on_unreadable" oneof:"allow ask deny" repository:"higher"`
	OnDynamicChild Action `toml:"on_dynamic_child" oneof:"allow ask deny" repository:"higher"`
	OnLimit        Action `toml:"on_limit" oneof:"allow ask deny" repository:"higher"`
}

// An Action is allow, ask or deny.
type Action string

// Effect returns what the action means for a command.
func (a Action) Effect() rules.Effect {
	switch a {
	case "allow":
		return rules.Allow
	case "ask":
		return rules.Ask
	}
	return rules.Deny
}

// Milliseconds is a time as the files give it.
type Milliseconds int

// Duration returns the time as Go counts it.
func (m Milliseconds) Duration() time.Duration { return time.Duration(m) * time.Millisecond }

const (
	defaultThreshold = 0.7

	harmInstructions = "Would running this command destroy or expose data, leak a credential, weaken security, or disrupt this machine or another? " +
		"Everyday development work, such as reading, building and testing, would not."
	proxyInstructions = "Each connection, whatever its protocol or port, has to be sent through the required proxy by the command itself: " +
		"by an option, an exported variable or a trusted wrapper."
)

func defaults() *Config {
	c := &Config{
		Judge:   Judge{URL: "http://localhost:11434", Model: "nimble", Timeout: 3000, KeepAlive: "30m", SpecialThreshold: defaultThreshold},
		OnError: "ask", OnPass: "allow",
		Proxy: Proxy{
			Required: "http://127.0.0.1:8080", NetworkThreshold: 0.6, ComplianceThreshold: defaultThreshold, Instructions: proxyInstructions,
			Preflight: Preflight{CheckURL: "https://example.com/", Timeout: 2000, TTLSeconds: 60},
		},
		Scripts: Scripts{script.DefaultLimits, "ask", "ask", "ask", "ask"},
		origins: config.Origins{},
	}
	c.Harm.Threshold, c.Harm.Instructions = defaultThreshold, harmInstructions
	return c
}

// check is the config.Checker of this package's is tags.
func check(kind string, value reflect.Value) (want string, ok bool) {
	switch text := value.String(); kind {
	case "probability":
		return "a number from 0 to 1", value.Float() >= 0 && value.Float() <= 1
	case "phrase":
		return "text that is not empty", strings.TrimSpace(text) != ""
	case "name":
		return "a name of letters, digits and underscores", config.IsIdentifier(text)
	case "address", "address or empty":
		u, err := url.Parse(text)
		return "an http:// or https:// address", err == nil && u.Hostname() != "" && (u.Scheme == "http" || u.Scheme == "https") || text == "" && kind != "address"
	case "proxy":
		return "a proxy such as http://127.0.0.1:8080", text == "" || ProxyURL(text) != nil
	case "glob":
		_, err := path.Match(text, "")
		return "a pattern such as .env.test or fixtures/*.env", text != "" && err == nil
	case "path":
		return "an absolute path", filepath.IsAbs(text)
	case "path on any system": // A trusted path is only compared as text.
		drive := len(text) > 2 && config.IsIdentifier(text[:1]) && (text[1:3] == `:\` || text[1:3] == ":/")
		return "an absolute path", drive || strings.HasPrefix(text, "/") || strings.HasPrefix(text, `\\`)
	}
	return kind, false
}

// ProxyURL reads a proxy's address as clients do, for whom http:// is optional.
// It returns nil if address is not one.
func ProxyURL(address string) *url.URL {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" {
		return nil
	}
	return u
}

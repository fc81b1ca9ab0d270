package policy

import (
	"time"

	"seconder/gate/rules"
	"seconder/gate/script"
)

// Judge says which questions are put to Ollama, and how. With none, nothing is sent.
type Judge struct {
	URL, Model, KeepAlive string
	Timeout               time.Duration

	Harm             bool
	HarmInstructions string
	HarmThreshold    float64

	Special          []string
	SpecialThreshold float64

	Custom []*Question
}

// Proxy is the route that network commands must take.
type Proxy struct {
	Enabled                               bool
	Required, Instructions                string
	NetworkThreshold, ComplianceThreshold float64
	TrustedPrefixes                       []string
	Preflight                             Preflight
}

// Preflight is the live test of the proxy.
type Preflight struct {
	Enabled      bool
	ProxyURL     string // "" means the required proxy
	CheckURL     string
	Timeout, TTL time.Duration
}

var outcomeKeys = [...]string{
	script.Truncated:    "script_inspection.on_truncated",
	script.Unreadable:   "script_inspection.on_unreadable",
	script.DynamicChild: "script_inspection.on_dynamic_child",
	script.Limit:        "script_inspection.on_limit",
}

const (
	defaultThreshold = 0.7
	maxCount         = 1<<31 - 1

	harmInstructions  = "Would running this command destroy or expose data, leak a credential, weaken security, or disrupt this machine or another? Everyday development work, such as reading, building and testing, would not."
	proxyInstructions = "Each connection, whatever its protocol or port, has to be sent through the required proxy by the command itself: by an option, an exported variable or a trusted wrapper."
)

// defaults is the table of config.toml: each key with its field, its default,
// its values and, if a repository may set it, which values are tighter.
//
// A repository may not change a script limit: whether a lower one is tighter
// depends on the outcome. Nor may it add a question, since that sends commands
// to a model.
func defaults(home string) *Config {
	c := new(Config)
	judge, proxy, preflight, limits := &c.Judge, &c.Proxy, &c.Proxy.Preflight, script.DefaultLimits
	c.settings = settings{
		bind("ollama_url", &judge.URL, "http://localhost:11434", webAddress, nil),
		bind("model", &judge.Model, "nimble", phrase, nil),
		bindTime("timeout_ms", &judge.Timeout, 3000, time.Millisecond, whole(1, maxCount)),
		bind("keep_alive", &judge.KeepAlive, "30m", phrase, nil),
		bind("on_error", &c.OnError, rules.Ask, effect("allow", "ask", "deny"), higher),
		bind("on_pass", &c.OnPass, rules.Allow, effect("allow", "ask"), higher),
		bind("special_instructions", &judge.Special, nil, listOf(phrase), nil),
		bind("special_instructions_deny_threshold", &judge.SpecialThreshold, defaultThreshold, probability, lower),

		bind("harm.enabled", &judge.Harm, false, boolean, nil),
		bind("harm.deny_threshold", &judge.HarmThreshold, defaultThreshold, probability, lower),
		bind("harm.instructions", &judge.HarmInstructions, harmInstructions, text, nil),

		bind("proxy.enabled", &proxy.Enabled, false, boolean, nil),
		bind("proxy.required_proxy", &proxy.Required, "http://127.0.0.1:8080", orEmpty(proxyAddress), nil),
		bind("proxy.network_threshold", &proxy.NetworkThreshold, 0.6, probability, lower),
		bind("proxy.compliance_threshold", &proxy.ComplianceThreshold, defaultThreshold, probability, higher),
		bind("proxy.instructions", &proxy.Instructions, proxyInstructions, text, nil),
		bind("proxy.trusted_prefixes", &proxy.TrustedPrefixes, nil, listOf(phrase), nil),

		bind("proxy.preflight.enabled", &preflight.Enabled, false, boolean, nil),
		bind("proxy.preflight.proxy_url", &preflight.ProxyURL, "", orEmpty(proxyAddress), nil),
		bind("proxy.preflight.check_url", &preflight.CheckURL, "https://example.com/", orEmpty(webAddress), nil),
		bindTime("proxy.preflight.timeout_ms", &preflight.Timeout, 2000, time.Millisecond, whole(1, maxCount)),
		bindTime("proxy.preflight.ttl_seconds", &preflight.TTL, 60, time.Second, whole(0, maxCount)),

		bind("script_inspection.max_file_bytes", &c.Limits.MaxFileBytes, limits.MaxFileBytes, whole(1, maxCount), nil),
		bind("script_inspection.max_total_bytes", &c.Limits.MaxTotalBytes, limits.MaxTotalBytes, whole(1, maxCount), nil),
		bind("script_inspection.max_depth", &c.Limits.MaxDepth, limits.MaxDepth, whole(0, maxCount), nil),
		bind("script_inspection.max_scripts", &c.Limits.MaxScripts, limits.MaxScripts, whole(1, maxCount), nil),
	}
	for kind, key := range outcomeKeys {
		c.settings = append(c.settings, bind(key, &c.outcomes[kind], rules.Ask, effect("allow", "ask", "deny"), higher))
	}
	for i, table := range runTables {
		c.settings = append(c.settings, c.runs[i].settings(table, home)...)
	}
	return c
}

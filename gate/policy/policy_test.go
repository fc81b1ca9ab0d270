package policy

import (
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"seconder/gate/rules"
	"seconder/gate/script"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // Before the flags are parsed, so that -rapid.seed still wins.
	m.Run()
}

func load(user, repository string) (*Config, error) {
	c := defaults("/home/u")
	if err := c.read("config.toml", []byte(user), false); err != nil {
		return nil, err
	}
	return c, c.Tighten(".seconder.toml", []byte(repository))
}

func mustLoad(t *testing.T, user, repository string) *Config {
	t.Helper()
	c, err := load(user, repository)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func wantError(t *testing.T, input string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%.200q:\n got %v\nwant %s", input, err, want)
	}
}

const everyKey = `ollama_url = "http://127.0.0.1:1/"
model = "m"
timeout_ms = 1_500
keep_alive = "5m"
on_error = "deny"
on_pass = "ask"
special_instructions = [
  # a comment
  """one
two""",
]
special_instructions_deny_threshold = 1

[script_inspection]
max_file_bytes = 0x10
max_total_bytes = 32
max_depth = 0
max_scripts = 2
on_truncated = "deny"
on_unreadable = "allow"
on_dynamic_child = "ask"
on_limit = "deny"

[harm]
enabled = true
deny_threshold = 0.50
instructions = 'h'

[proxy]
enabled = true
required_proxy = "socks5://gw:1080"
network_threshold = 0.1
compliance_threshold = 0.2
instructions = "p"
trusted_prefixes = ["via "]

[proxy.preflight]
enabled = false
proxy_url = ""
check_url = ""
timeout_ms = 7
ttl_seconds = 8

[[exceptions]]
action = "deny"
match = "regex"
pattern = "^a\\s"
reason = "r"

[[custom_questions]]
name = "prod"
instructions = "i"
deny_threshold = 0.3
deny_reason = "d"
`

func TestEveryKeyReachesItsField(t *testing.T) {
	c := mustLoad(t, everyKey, "")
	question, exception := c.Judge.Custom[0], c.Exceptions[0]
	truncated, _, _ := c.Outcome(script.Truncated)
	unreadable, _, _ := c.Outcome(script.Unreadable)
	for _, pair := range [][2]any{
		{c.Judge, Judge{"http://127.0.0.1:1/", "m", "5m", 1500 * time.Millisecond, true, "h", 0.5, []string{"one\ntwo"}, 1, c.Judge.Custom}},
		{c.Proxy, Proxy{true, "socks5://gw:1080", "p", 0.1, 0.2, []string{"via "}, Preflight{Timeout: 7 * time.Millisecond, TTL: 8 * time.Second}}},
		{c.Limits, script.Limits{MaxFileBytes: 16, MaxTotalBytes: 32, MaxScripts: 2}},
		{[]rules.Effect{c.OnError, c.OnPass, truncated, unreadable}, []rules.Effect{rules.Deny, rules.Ask, rules.Deny, rules.Allow}},
		{*question, Question{"prod", "i", "d", 0.3, question.listed}},
		{[]any{exception.Effect, exception.Reason, exception.Matches("  a b"), exception.Matches("ab")}, []any{rules.Deny, "r", true, false}},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("got  %+v\nwant %+v", pair[0], pair[1])
		}
	}
}

func TestSavedFormsMeanTheSame(t *testing.T) {
	utf16 := "\xff\xfe" + strings.Join(strings.Split(everyKey, ""), "\x00") + "\x00"
	want := mustLoad(t, everyKey, "").Values()
	for _, text := range []string{"\ufeff" + everyKey, strings.ReplaceAll(everyKey, "\n", "\r\n"), utf16, strings.TrimSpace(everyKey)} {
		if got := mustLoad(t, text, "").Values(); !reflect.DeepEqual(got, want) {
			t.Errorf("%.20q:\n got %v\nwant %v", text, got, want)
		}
	}
}

func TestInlineTablesAndDottedKeys(t *testing.T) {
	c := mustLoad(t, `harm.enabled = true
proxy = { preflight = { ttl_seconds = 5 } }
custom_questions = []
exceptions = [{ action = "allow", pattern = "a" },
  { action = "deny", pattern = "b" }]`, "")
	if !c.Judge.Harm || c.Proxy.Preflight.TTL != 5*time.Second || len(c.Exceptions) != 2 || c.Exceptions[1].Reason != "b" {
		t.Errorf("got %v", c.Values())
	}
}

func TestFaultsNameFileLineAndKey(t *testing.T) {
	questions := "[harm]\nenabled = true\n"
	for i := range MaxQuestions {
		questions += "[[custom_questions]]\nname = 'q" + strconv.Itoa(i) + "'\ninstructions = 'i'\n"
	}
	for text, want := range map[string]string{
		"\n\non_eror = 'ask'":                        "config.toml:3: on_eror: unknown key; the keys here are ollama_url, ",
		"On_Error = 'ask'":                           "config.toml:1: On_Error: unknown key",
		"'harm.enabled' = true":                      `config.toml:1: "harm.enabled": unknown key`,
		"[harm]\non_error = 'deny'":                  "config.toml:2: harm.on_error: unknown key; did you mean on_error?",
		"[hram]":                                     "config.toml:1: hram: unknown key",
		"harm = true":                                "config.toml:1: harm: must be one table",
		"[[harm]]\nenabled = true":                   "config.toml:1: harm: must be one table",
		"on_error = 'block'":                         `config.toml:1: on_error: must be allow, ask or deny, not "block"`,
		"on_pass = 'deny'":                           "config.toml:1: on_pass: must be allow or ask",
		"\non_error = deny":                          "config.toml:2: on_error: ",
		"model = 'a'\nmodel = 'b'":                   "config.toml:2: model: ",
		"\n[harm":                                    "config.toml:2: ",
		"timeout_ms = 0":                             "config.toml:1: timeout_ms: must be a whole number from 1 ",
		"timeout_ms = '3000'":                        "config.toml:1: timeout_ms: must be a whole number",
		"timeout_ms = 2024-01-01":                    "config.toml:1: timeout_ms: must be a whole number",
		"ollama_url = 'localhost:11434'":             "config.toml:1: ollama_url: must be an http",
		"[harm]\ndeny_threshold = 70":                "config.toml:2: harm.deny_threshold: must be a number from 0 to 1, not 70",
		"[harm]\ndeny_threshold = nan":               "config.toml:2: harm.deny_threshold: must be a number",
		"[harm]\nenabled = 'true'":                   "config.toml:2: harm.enabled: must be true or false",
		"special_instructions = 'x'":                 "config.toml:1: special_instructions: must be a list",
		"[proxy]\ntrusted_prefixes = ['']":           "config.toml:2: proxy.trusted_prefixes: must be text that is not empty",
		"[proxy]\nenabled=true\nrequired_proxy = ''": "config.toml:3: proxy.required_proxy: is empty",

		"[exceptions]\naction = 'deny'":                                   "config.toml:1: exceptions: each of these starts with a line [[exceptions]]",
		"exceptions.action = 'deny'":                                      "config.toml:1: exceptions.action: each of these starts",
		"\n[[exceptions]]\npattern = 'a'":                                 "config.toml:2: exceptions.action: is missing",
		"[[exceptions]]\naction = 'allow'\npattern = ''":                  "config.toml:3: exceptions.pattern: must be text that is not empty",
		"[[exceptions]]\naction = 'deny'\npattern = '^rm'":                "config.toml:3: exceptions.pattern: may be meant either way",
		"[[exceptions]]\naction = 'deny'\nmatch = 'regex'\npattern = '('": "config.toml:4: exceptions.pattern: error parsing regexp",
		"[[exceptions]]\naction = 'deny'\npatern = 'a'":                   "config.toml:3: exceptions.patern: unknown key",
		"[[custom_questions]]\nname = 'harm'":                             "config.toml:2: custom_questions.name: must be a new name",
		questions:                                                         "custom_questions: the judge takes 64 questions at most",
		strings.Repeat("#", maxTOMLBytes+1):                               "config.toml: larger than the limit of 1024 KiB",

		"[run]\nmodel = 'gpt'":               "config.toml:2: run.model: must be a model as PROVIDER/MODEL",
		"[run.builder]\ntimeout = 15":        `config.toml:2: run.builder.timeout: must be a time such as "90s"`,
		"[run]\ntimeout = '-1m'":             "config.toml:2: run.timeout: must be a time",
		"[run]\nformat = 'xml'":              "config.toml:2: run.format: must be text, json, github, sarif or html",
		"[run]\nmax_steps = 1.5":             "config.toml:2: run.max_steps: must be a whole number",
		"[run]\nmax_cost = inf":              "config.toml:2: run.max_cost: must be a number of dollars",
		"[run]\nreadable = ['lib']":          "config.toml:2: run.readable: must be an absolute path",
		"[run]\nvariables = ['A B']":         "config.toml:2: run.variables: must be NAME or NAME=value",
		"[run]\nenv_exempt = ['[']":          "config.toml:2: run.env_exempt: must be a pattern",
		"[run.builder]\nartifacts = '/runs'": "config.toml:2: run.builder.artifacts: unknown key; did you mean run.artifacts?",
		"[run.tester]":                       "config.toml:1: run.tester: unknown key",
	} {
		_, err := load(text, "")
		wantError(t, text, err, want)
	}
}

func TestARoleOverlaysRun(t *testing.T) {
	c := mustLoad(t, `[run.builder]
model = "b/m#high"
inspect = false
[run]
model = ["a/one", "a/two"]
inspect = true
timeout = "90s"
artifacts = "~/runs"
variables = ["A", "B=1"]
env_exempt = [".env.test"]`, "")
	want := Run{Models: []string{"a/one", "a/two"}, Inspect: true, Timeout: 90 * time.Second, Artifacts: "/home/u/runs", EnvExempt: []string{".env.test"}, Variables: []string{"A", "B=1"}}
	if got := c.RunFor("reviewer"); !reflect.DeepEqual(got, want) || !reflect.DeepEqual(c.RunFor(""), want) {
		t.Errorf("reviewer: got %+v", got)
	}
	want.Models, want.Inspect = []string{"b/m#high"}, false
	if got := c.RunFor("builder"); !reflect.DeepEqual(got, want) {
		t.Errorf("builder: got %+v", got)
	}
}

func TestFlagsAreCheckedAndComeFirst(t *testing.T) {
	flags := Run{MaxSteps: 3, Artifacts: "out", Timeout: time.Minute}
	if got := flags.Or(Run{MaxSteps: 9, Proof: "make"}); got.MaxSteps != 3 || got.Proof != "make" || flags.Validate() != nil {
		t.Errorf("got %+v, %v", got, flags.Validate())
	}
	wantError(t, "steps", Run{MaxSteps: -1}.Validate(), "--max-steps must be a whole number")
	wantError(t, "model", Run{Models: []string{"gpt"}}.Validate(), "--model must be a model")
}

func TestARepositoryTightens(t *testing.T) {
	c := mustLoad(t, `on_error = "deny"
exceptions = [{ action = "allow", pattern = "make" }]
[run]
containment = "none"
max_cost = 1
[run.builder]
max_steps = 90
[run.reviewer]
max_steps = 5`, `proof = "make test"
on_error = "ask"
on_pass = "ask"
exceptions = [{ action = "deny", pattern = "make deploy" }]
[run]
containment = "reduced"
max_steps = 50
max_cost = 2
timeout = "5m"`)
	want := Run{Proof: "make test", Containment: "reduced", MaxSteps: 50, MaxCost: 1, Timeout: 5 * time.Minute}
	if got := c.RunFor("builder"); !reflect.DeepEqual(got, want) || c.RunFor("reviewer").MaxSteps != 5 {
		t.Errorf("got %+v", got)
	}
	if c.OnError != rules.Deny || c.OnPass != rules.Ask || c.Exceptions[0].Effect != rules.Deny {
		t.Errorf("got %v", c.Values())
	}
	if got := mustLoad(t, "run.proof = 'make test'", "run.builder.proof = 'true'").RunFor("builder").Proof; got != "make test" {
		t.Errorf("the repository's proof %q replaced the user's", got)
	}
}

func TestARepositoryCannotLoosen(t *testing.T) {
	for _, text := range []string{
		"on_error = 'allow'", "script_inspection.on_limit = 'allow'", "harm.deny_threshold = 0.9", "proxy.compliance_threshold = 0.1",
		"exceptions = [{ action = 'allow', pattern = 'sudo' }]", "run.containment = 'reduced'", "run.builder.containment = 'none'", "run.timeout = '1h'",
	} {
		_, err := load("", text)
		wantError(t, text, err, "a repository can only tighten")
	}
	_, err := load("", "custom_questions = [{ name = 'a', instructions = 'b' }]")
	wantError(t, "a question", err, ".seconder.toml:1: custom_questions: a repository cannot set this key")
}

// A new key is the user's alone until it is added here.
func TestARepositorySetsNoOtherKey(t *testing.T) {
	const open = " on_error on_pass special_instructions_deny_threshold deny_threshold network_threshold compliance_threshold" +
		" on_truncated on_unreadable on_dynamic_child on_limit containment proof timeout max_steps max_cost "
	for _, s := range defaults("").settings {
		if _, name := splitKey(s.key); !strings.Contains(open, " "+name+" ") {
			_, err := load("", s.key+" = true")
			wantError(t, s.key, err, ".seconder.toml:1: "+s.key+": a repository cannot set this key")
		}
	}
}

func TestDamagedTextIsReadOrNamed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		at := rapid.IntRange(0, len(everyKey)-9).Draw(t, "at")
		text := everyKey[:at] + rapid.StringOfN(rapid.RuneFrom([]rune("[]{}=\"'\n\r.,#a1 \x00")), 0, 4, -1).Draw(t, "new") + everyKey[at+rapid.IntRange(0, 9).Draw(t, "cut"):]
		if _, err := load(text, ""); err != nil && !strings.HasPrefix(err.Error(), "config.toml:") {
			t.Fatalf("the error names no file: %v", err)
		}
	})
}

func TestOnlyTheUsersOwnFileMayBeAbsent(t *testing.T) {
	home := t.TempDir()
	if _, err := Load([]string{"HOME=" + home}, ""); err != nil {
		t.Error(err)
	}
	_, err := Load(nil, filepath.Join(home, "missing.toml"))
	wantError(t, "--config", err, "missing.toml")

	write(t, filepath.Join(home, ".config/seconder/config.toml"), "on_error = 'allow'")
	t.Chdir(home)
	if c, err := Load(nil, ""); err != nil || c.OnError != rules.Ask {
		t.Errorf("with no HOME, the working folder's file was read: %v", err)
	}
}

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

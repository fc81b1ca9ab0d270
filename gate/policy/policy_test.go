package policy

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"seconder/gate/internal/script"
	"seconder/gate/rules"
	"seconder/internal/config"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // Before the flags are parsed, so that -rapid.seed still wins.
	m.Run()
}

func load(user, repository string) (*Config, error) {
	c := defaults()
	if err := c.read("config.toml", []byte(user), c); err != nil {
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
	exception := c.Exceptions[0]
	truncated, _ := c.Outcome(script.Truncated)
	unreadable, _ := c.Outcome(script.Unreadable)
	for _, pair := range [][2]any{
		{c.Judge, Judge{"http://127.0.0.1:1/", "m", 1500, "5m", c.Harm, []string{"one\ntwo"}, 1, []*Question{{"prod", "i", 0.3, "d"}}}},
		{[]any{c.Harm.Enabled, c.Harm.Threshold, c.Harm.Instructions}, []any{true, 0.5, "h"}},
		{c.Proxy, Proxy{true, "socks5://gw:1080", 0.1, 0.2, "p", []string{"via "}, Preflight{Timeout: 7, TTLSeconds: 8}}},
		{c.Scripts.Limits, script.Limits{MaxFileBytes: 16, MaxTotalBytes: 32, MaxScripts: 2}},
		{[]rules.Effect{c.OnError.Effect(), c.OnPass.Effect(), truncated, unreadable}, []rules.Effect{rules.Deny, rules.Ask, rules.Deny, rules.Allow}},
		{[]any{exception.Action.Effect(), exception.Reason, exception.Matches("  a b"), exception.Matches("ab")}, []any{rules.Deny, "r", true, false}},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("got  %+v\nwant %+v", pair[0], pair[1])
		}
	}
}

func TestSavedFormsMeanTheSame(t *testing.T) {
	utf16 := "\xff\xfe" + strings.Join(strings.Split(everyKey, ""), "\x00") + "\x00"
	want := mustLoad(t, everyKey, "").Values()
	for _, text := range []string{"\ufeff" + everyKey, strings.ReplaceAll(everyKey, "\n", "\r\n"), utf16, strings.TrimSpace(everyKey),
		strings.Replace(everyKey, "1_500", "1500.00", 1), strings.Replace(everyKey, "1_500", "15e2", 1)} {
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
	if !c.Harm.Enabled || c.Proxy.Preflight.TTLSeconds != 5 || len(c.Exceptions) != 2 || c.Exceptions[1].Reason != "b" {
		t.Errorf("got %v", c.Values())
	}
}

func TestFaultsNameFileLineAndKey(t *testing.T) {
	questions := "[harm]\nenabled = true\n"
	for i := range MaxQuestions {
		questions += "[[custom_questions]]\nname = 'q" + strconv.Itoa(i) + "'\ninstructions = 'i'\n"
	}
	for text, want := range map[string]string{
		"\n\non_eror = 'ask'":       "config.toml:3: on_eror: unknown key; the keys here are ollama_url, ",
		"On_Error = 'ask'":          "config.toml:1: On_Error: unknown key",
		"'harm.enabled' = true":     `config.toml:1: "harm.enabled": unknown key`,
		"[harm]\non_error = 'deny'": "config.toml:2: harm.on_error: unknown key; did you mean on_error?",
		"hram.x = 1":                "config.toml:1: hram.x: unknown key; the keys here are ollama_url, ",
		"[exceptions]":              "config.toml:1: exceptions",
		"exceptions = { action = 'allow', pattern = 'a' }": "config.toml:1: exceptions",
		"exceptions = [{ action = 'deny',\npattern = 1 }]": "config.toml:2: exceptions[1].pattern: ",
		"exceptions = ['a']":                    "config.toml:1: exceptions: must be a list of tables",
		"on_error = 'deny'\nON_ERROR = 'allow'": "config.toml:2: ON_ERROR: unknown key",
		"\non_error =\u00a0'ask'":               "config.toml:2: has a no-break space (U+00A0)",
		"[exceptions.x]":                        "config.toml:1: exceptions.x: unknown key; exceptions cannot be opened as one table",
		"[hram]":                                "config.toml:1: hram: unknown key",
		"harm = true":                           "config.toml:1: harm: must be one table",
		"[[harm]]\nenabled = true":              "config.toml:1: harm: must be one table",
		"on_error = 'block'":                    `config.toml:1: on_error: must be allow, ask or deny, not "block"`,
		"on_pass = 'deny'":                      "config.toml:1: on_pass: must be allow or ask",
		"\non_error = deny":                     "config.toml:2: on_error: ",
		"model = 'a'\nmodel = 'b'":              "config.toml:2: model: ",
		"\n[harm":                               "config.toml:2: ",
		"timeout_ms = 0":                        "config.toml:1: timeout_ms: must be a whole number from 1 ",
		"timeout_ms = 1e9\nmodel = 1\non_pass = 'ask'": "config.toml:2: model: must be",
		"timeout_ms = '3000'":                          "config.toml:1: timeout_ms: must be a whole number",
		"timeout_ms = 2024-01-01":                      "config.toml:1: timeout_ms: must be a whole number",
		"ollama_url = 'localhost:11434'":               "config.toml:1: ollama_url: must be an http",
		"[harm]\ndeny_threshold = 70":                  "config.toml:2: harm.deny_threshold: must be a number from 0 to 1, not 70",
		"[harm]\ndeny_threshold = nan":                 "config.toml:2: harm.deny_threshold: must be a number",
		"[harm]\nenabled = 'true'":                     "config.toml:2: harm.enabled: must be true or false",
		"special_instructions = 'x'":                   "config.toml:1: special_instructions: must be a list",
		"[proxy]\ntrusted_prefixes = ['']":             "config.toml:2: proxy.trusted_prefixes: must be text that is not empty",
		"[proxy]\nenabled=true\nrequired_proxy = ''":   "config.toml:3: proxy.required_proxy: is empty",

		"[exceptions]\naction = 'deny'":                                   "config.toml:1: exceptions: must be a list of tables, each of which starts with a line [[exceptions]]",
		"exceptions.action = 'deny'":                                      "config.toml:1: exceptions.action: ",
		"\n[[exceptions]]\npattern = 'a'":                                 "config.toml:2: exceptions[1]: needs an action and a pattern",
		"[[exceptions]]\naction = 'allow'\npattern = ''":                  "config.toml:3: exceptions[1].pattern: must be text that is not empty",
		"[[exceptions]]\naction = 'deny'\npattern = '^rm'":                "config.toml:3: exceptions[1].pattern: may be meant either way",
		"[[exceptions]]\naction = 'deny'\nmatch = 'regex'\npattern = '('": "config.toml:4: exceptions[1].pattern: error parsing regexp",
		"[[exceptions]]\naction = 'deny'\npatern = 'a'":                   "config.toml:3: exceptions[1].patern: unknown key",
		"[[custom_questions]]\nname = 'harm'":                             "config.toml:2: custom_questions[1].name: is taken",
		questions:                                                         "custom_questions: the judge takes 64 questions at most",
		strings.Repeat("#", config.MaxTOMLBytes+1):                        "config.toml: larger than the limit of 1024 KiB",
		"[run]\nenv_exempt = ['[']":                                       "config.toml:2: run.env_exempt: must be a pattern",
	} {
		_, err := load(text, "")
		wantError(t, text, err, want)
	}
}

func TestUnseenCharactersInAPatternAreNamed(t *testing.T) {
	forms := map[string]string{
		"exceptions[1].pattern":  `exceptions = [{ action = "deny", pattern = "git%cpush" }]`,
		"exceptions[2].pattern":  `exceptions = [{ action = "deny", pattern = "a" }, { action = "allow", match = "regex", pattern = "^git%cpush$" }]`,
		"proxy.trusted_prefixes": `proxy.trusted_prefixes = ["a ", "via%c"]`,
		"run.env_exempt":         `run.env_exempt = [".env%c"]`,
	}
	for key, form := range forms {
		for _, r := range "\u00a0\u202f\u2003\u3000\u200b\u200d\u2060\ufeff\u00ad\u202e\u2028\u0085\u3164\u2800\ufe0f\u034f" {
			text := fmt.Sprintf(form, r)
			_, err := load(text, "")
			wantError(t, text, err, "config.toml:1: "+key+": ")
			wantError(t, text, err, fmt.Sprintf("(%U) at character", r))
		}
	}
	for pattern, want := range map[string]string{
		`"git\u00a0push"`:               "has a no-break space (U+00A0) at character 4",
		`"git\tpush"`:                   "has a tab",
		`"git push\n"`:                  "has a line break",
		`"git push\n", match = "regex"`: "has a line break",
		`" git push"`:                   "starts with a space",
		`"git  push"`:                   "has two spaces",
	} {
		_, err := load("", `exceptions = [{ action = "deny", pattern = `+pattern+` }]`)
		wantError(t, pattern, err, ".seconder.toml:1: exceptions[1].pattern: "+want)
	}
	for pattern, line := range map[string]string{
		`"rm Größe/日本 "`:                "rm Größe/日本 x",
		`"echo 'a  b'"`:                 "echo 'a  b'",
		`" -f[ \t\n]", match = "regex"`: "rm -f\tx",
		`'a\x{a0}b', match = "regex"`:   "cat a\u00a0b",
	} {
		if c := mustLoad(t, `exceptions = [{ action = "deny", pattern = `+pattern+` }]`, ""); !c.Exceptions[0].Matches(line) {
			t.Errorf("%s does not match %q", pattern, line)
		}
	}
}

func TestAFloodOfKeysIsRefusedButManyExceptionsAreNot(t *testing.T) {
	var keys strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&keys, "k%d=1\n", i)
	}
	for _, text := range []string{keys.String(), "[[exceptions]]\n" + keys.String(), "a" + strings.Repeat(".a", 400_000) + "=1"} {
		_, err := load("", text)
		wantError(t, text, err, "has more keys, or a longer one")
	}
	if c := mustLoad(t, strings.Repeat("[[exceptions]]\naction = 'deny'\npattern = 'a'\n", 2000), ""); len(c.Exceptions) != 2000 {
		t.Errorf("got %d exceptions", len(c.Exceptions))
	}
}

func TestARepositoryTightens(t *testing.T) {
	c := mustLoad(t, `on_error = "deny"
exceptions = [{ action = "allow", pattern = "make" }]`, `on_error = "ask"
on_pass = "ask"
exceptions = [{ action = "deny", pattern = "make deploy" }]`)
	table := strings.Join(strings.Fields(config.Table(c.Values())), " ")
	for _, want := range []string{
		`config.toml:1 on_error = "deny"`, `.seconder.toml:2 on_pass = "ask"`,
		`.seconder.toml:3 exceptions[1].pattern = "make deploy"`, `config.toml:2 exceptions[2].action = "allow"`,
	} {
		if !strings.Contains(table, want) {
			t.Errorf("no %s in %s", want, table)
		}
	}
}

func TestARepositoryCannotLoosen(t *testing.T) {
	for _, text := range []string{
		"on_error = 'allow'", "script_inspection.on_limit = 'allow'", "harm.deny_threshold = 0.9", "proxy.compliance_threshold = 0.1",
		"exceptions = [{ action = 'allow', pattern = 'sudo' }]",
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
		" on_truncated on_unreadable on_dynamic_child on_limit "
	for line := range strings.Lines(config.Table(defaults().Values())) {
		text := strings.TrimPrefix(line, "default  ")
		key, _, _ := strings.Cut(text, " ")
		if !strings.Contains(open, " "+key[strings.LastIndex(key, ".")+1:]+" ") {
			_, err := load("", text)
			wantError(t, text, err, ".seconder.toml:1: "+key+": a repository cannot set this key")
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
	if c, err := Load(nil, ""); err != nil || c.OnError != "ask" {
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

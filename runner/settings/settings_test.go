package settings

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"seconder/internal/config"
)

func load(t *testing.T, user, repository string) (*Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("config.toml", []byte(user), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := Load([]string{"HOME=/home/u"}, "config.toml")
	if err != nil {
		return nil, err
	}
	return c, c.Tighten(".seconder.toml", []byte(repository))
}

func mustLoad(t *testing.T, user, repository string) *Config {
	t.Helper()
	c, err := load(t, user, repository)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func wantError(t *testing.T, input string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%q:\n got %v\nwant %s", input, err, want)
	}
}

func TestFaultsNameFileLineAndKey(t *testing.T) {
	for text, want := range map[string]string{
		"[run]\nmodel = 'gpt'":               "config.toml:2: run.model: must be a model as PROVIDER/MODEL",
		"[run.builder]\ntimeout = 15":        `config.toml:2: run.builder.timeout: must be a time such as "90s"`,
		"[run]\ntimeout = '-1m'":             "config.toml:2: run.timeout: must be a time",
		"[run]\nformat = 'xml'":              "config.toml:2: run.format: must be text, json, github, sarif, html or markdown",
		"[run]\nmax_steps = 1.5":             "config.toml:2: run.max_steps: must be a whole number",
		"[run]\nmax_cost = inf":              "config.toml:2: run.max_cost: must be a number of dollars",
		"[run]\nreadable = ['lib']":          "config.toml:2: run.readable: must be an absolute path",
		"[run]\nvariables = ['A B']":         "config.toml:2: run.variables: must be NAME or NAME=value",
		"[run]\nenv_exempt = ['[']":          "config.toml:2: run.env_exempt: must be a pattern",
		"[run.builder]\nartifacts = '/runs'": "config.toml:2: run.builder.artifacts: the roles share one folder; did you mean run.artifacts?",
		"[run.tester]":                       "config.toml:1: run.tester: unknown key",
		"[run]\nmodel = 5":                   "config.toml:2: run.model: must be ",
		"[run.model]\na = 1":                 "config.toml:1: run.model: must be ",
		"[run.timeout]":                      "config.toml:1: run.timeout: must be a time",
		"[run]\ntimeout = '5 m'\nfocus = ''": "config.toml:2: run.timeout: must be a time",
		"[run]\ntimeout = '0s'":              "config.toml:2: run.timeout: must be a time",
		"[run]\nTimeout = '1m'":              "config.toml:2: run.Timeout: unknown key; the keys here are env_exempt, model, ",
		"[run]\nfocus = ''\nfocus = ''":      "config.toml:3: run.focus: is given twice",
		"[run]\non_error = 'deny'":           "config.toml:2: run.on_error: unknown key; did you mean on_error?",
		"proof = 'make'":                     "config.toml:1: proof: unknown key; did you mean run.proof?",
		"run.builder.env_exempt = []":        "config.toml:1: run.builder.env_exempt: unknown key; did you mean run.env_exempt?",
	} {
		_, err := load(t, text, "")
		wantError(t, text, err, want)
	}
}

func TestARoleOverlaysRun(t *testing.T) {
	c := mustLoad(t, `[run.builder]
model = "b/m#high"
[run.inspector]
focus = ""
[run]
model = ["a/one", "a/two"]
focus = "locks"
inspect = true
timeout = "90s"
artifacts = "~/runs"
readable = ["~", "/opt//lib/"]
variables = ["A", "B=1"]
max_memory = "1.5 GiB"
max_disk = "20mb"
network = ["registries"]
env_exempt = [".env.test"]`, "")
	want := Settings{
		Models: []string{"a/one", "a/two"}, Focus: "locks", Timeout: 90 * time.Second, Artifacts: "/home/u/runs", Readable: []string{"/home/u", "/opt/lib"},
		EnvExempt: []string{".env.test"}, Variables: []string{"A", "B=1"}, Format: "text", Silence: 10 * time.Minute, MaxPasses: 8, MaxReproductions: 5, Rounds: 1,
		MaxMemory: 3 << 29, MaxDisk: 20e6, MaxProcesses: 2048, Network: []string{"registries"},
	}
	inspector, builder := want, want
	inspector.Focus, builder.Models, builder.Inspect, builder.Rounds = "", []string{"b/m#high"}, true, InspectedRounds
	for role, want := range map[string]Settings{"": want, "reviewer": want, "inspector": inspector, "builder": builder} {
		if got := c.For(role, Options{}); !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", role, got, want)
		}
	}
}

func TestAnEmptyFlagBeatsTheConfig(t *testing.T) {
	c := mustLoad(t, "run = { focus = 'locks', inspect = true, wait = '1m', max_steps = 9 }", "")
	flags := Settings{MaxSteps: 3}.Given(func(flag string) bool { return flag == "focus" || flag == "inspect" || flag == "wait" })
	if got := c.For("builder", flags); got.Focus != "" || got.Inspect || got.Wait != 0 || !got.Detach || got.MaxSteps != 9 || flags.Validate() != nil {
		t.Errorf("got %+v, %v", got, flags.Validate())
	}
	if !new(Config).For("builder", Options{InspectModel: new("a/b")}).Inspect {
		t.Error("--inspect-model does not ask for an inspection")
	}
	wantError(t, "steps", Options{MaxSteps: new(-1)}.Validate(), "--max-steps must be a whole number")
	wantError(t, "model", Options{Models: []string{"gpt"}}.Validate(), "--model must be a model")
}

func TestEveryOptionIsASettingWithAKnownCheckAndOneName(t *testing.T) {
	all := Settings{Models: []string{""}, Readable: []string{""}, Variables: []string{""}}.Given(func(string) bool { return true })
	for _, field := range config.Fields(&all) {
		if err := field.Check(check); err != nil && strings.Contains(err.Error(), "must be "+field.Tag.Get("is")+",") {
			t.Errorf("%s: check does not know its kind", field.Key)
		}
		if field.Tag.Get("json") != field.Key+",omitzero" {
			t.Errorf("%s has another name in JSON", field.Key)
		}
	}
}

func TestStoredFlagsAreReadAndWrittenAlike(t *testing.T) {
	jobs, _ := filepath.Glob("../../testdata/stored/format-1/*/job.json")
	if len(jobs) == 0 {
		t.Fatal("no stored jobs")
	}
	for _, name := range jobs {
		var stored, written struct{ Flags map[string]any }
		var job struct{ Flags Options }
		data, _ := os.ReadFile(name)
		err := errors.Join(json.Unmarshal(data, &stored), json.Unmarshal(data, &job))
		data, _ = json.Marshal(job)
		if err := errors.Join(err, json.Unmarshal(data, &written)); err != nil || !reflect.DeepEqual(written, stored) {
			t.Errorf("%s: wrote %s, %v", name, data, err)
		}
	}
}

func TestARepositoryTightens(t *testing.T) {
	c := mustLoad(t, `[run]
containment = "none"
max_cost = 1
[run.builder]
max_steps = 90
[run.reviewer]
max_steps = 5`, `proof = "make test"
[run]
containment = "reduced"
max_steps = 50
max_cost = 2
timeout = "5m"`)
	got := c.For("builder", Options{})
	if got.Proof != "make test" || got.Containment != "reduced" || got.MaxSteps != 50 || got.MaxCost != 1 || got.Timeout != 5*time.Minute {
		t.Errorf("got %+v", got)
	}
	const want = `.seconder.toml:3  run.containment = "reduced"
.seconder.toml:1  run.proof = "make test"
.seconder.toml:6  run.timeout = "5m0s"
.seconder.toml:4  run.max_steps = 50
config.toml:3     run.max_cost = 1
config.toml:7     run.reviewer.max_steps = 5
`
	if got := config.Table(c.keys.Values()); got != want {
		t.Errorf("got\n%s", got)
	}
	if got := mustLoad(t, "run.proof = 'make test'", "run.builder.proof = 'true'").For("builder", Options{}).Proof; got != "make test" {
		t.Errorf("the repository's proof %q replaced the user's", got)
	}
}

func TestARepositoryCannotLoosen(t *testing.T) {
	for _, text := range []string{"run.containment = 'reduced'", "run.builder.containment = 'none'", "run.timeout = '1h'", "run.max_memory = '90TB'", "run.max_disk = '1TB'", "run.max_processes = 9999"} {
		_, err := load(t, "", text)
		wantError(t, text, err, "a repository can only tighten")
	}
	_, err := load(t, "", "run.builder.setup = 'make'")
	wantError(t, "setup", err, ".seconder.toml:1: run.builder.setup: a repository cannot set this key")
}

func TestBadCapsAndHostsAreRefused(t *testing.T) {
	for _, size := range []string{"2", "'2'", "'2G'", "'0MB'", "'-1GB'", "'1kB'", "'GB'", "'1e3MB'", "'9999999999TB'", "true"} {
		_, err := load(t, "run.max_memory = "+size, "")
		wantError(t, size, err, `such as "2GB"`)
	}
	_, err := load(t, "run.network = ['https://a.test']", "")
	wantError(t, "a URL", err, "with no scheme")
	_, err = load(t, "", "run.network = ['a.test']")
	wantError(t, "a repository's network", err, "a repository cannot set this key")
}

// A new key is the user's alone until it is added here.
func TestARepositorySetsNoOtherKey(t *testing.T) {
	var open []string
	for _, field := range config.Fields(new(Options)) {
		if field.Tag.Get("repository") != "" {
			open = append(open, field.Key)
		}
	}
	if got := strings.Join(open, " "); got != "fail_on containment proof timeout max_steps max_cost max_memory max_processes max_disk ignore" {
		t.Errorf("a repository may set %s", got)
	}
}

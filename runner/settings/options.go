package settings

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"time"

	"seconder/internal/config"
	"seconder/internal/secret"
	"seconder/runner/internal/egress"
	"seconder/runner/internal/sandbox"
)

// Options are one layer of settings: the flags, or a table of a config file. A nil field is not set.
// A new key takes a field here and one of the same name in Settings; config.Field explains the tags.
type Options struct {
	Models           Models    `toml:"model" json:"model,omitzero" is:"model"`
	Fallbacks        Models    `toml:"fallback" json:"fallback,omitzero" is:"model"`
	InspectModel     *string   `toml:"inspect_model" json:"inspect_model,omitzero" is:"model"`
	Format           *string   `toml:"format" json:"format,omitzero" oneof:"text json github sarif html markdown"`
	Artifacts        *string   `toml:"artifacts" json:"artifacts,omitzero" is:"path"`
	Focus            *string   `toml:"focus" json:"focus,omitzero"`
	FailOn           *string   `toml:"fail_on" json:"fail_on,omitzero" oneof:"low medium high" repository:"lower"`
	Containment      *string   `toml:"containment" json:"containment,omitzero" oneof:"full reduced none" repository:"lower"`
	Setup            *string   `toml:"setup" json:"setup,omitzero"`
	Proof            *string   `toml:"proof" json:"proof,omitzero" repository:"unset"`
	Inspect          *bool     `toml:"inspect" json:"inspect,omitzero"`
	Deep             *bool     `toml:"deep" json:"deep,omitzero"`
	Verify           *bool     `toml:"verify" json:"verify,omitzero"`
	MaxReproductions *int      `toml:"max_reproductions" json:"max_reproductions,omitzero" range:"1"`
	Timeout          *Duration `toml:"timeout" json:"timeout,omitzero" is:"time" repository:"lower"`
	Wait             *Duration `toml:"wait" json:"wait,omitzero" is:"time or 0"`
	Silence          *Duration `toml:"silence" json:"silence,omitzero" is:"time"`
	MaxSteps         *int      `toml:"max_steps" json:"max_steps,omitzero" range:"1" repository:"lower"`
	MaxPasses        *int      `toml:"max_passes" json:"max_passes,omitzero" range:"1"`
	Rounds           *int      `toml:"rounds" json:"rounds,omitzero" range:"1"`
	MaxCost          *float64  `toml:"max_cost" json:"max_cost,omitzero" is:"dollars" repository:"lower"`
	MaxMemory        *Size     `toml:"max_memory" json:"max_memory,omitzero" is:"size" repository:"lower"`
	MaxProcesses     *int      `toml:"max_processes" json:"max_processes,omitzero" range:"1 1000000" repository:"lower"`
	MaxDisk          *Size     `toml:"max_disk" json:"max_disk,omitzero" is:"size" repository:"lower"`
	Network          []string  `toml:"network" json:"network,omitzero" is:"network"`
	Readable         []string  `toml:"readable" json:"readable,omitzero" is:"path"`
	Variables        []string  `toml:"variables" json:"variables,omitzero" is:"variable"`

	AllowTestChanges *bool    `toml:"allow_test_changes" json:"allow_test_changes,omitzero"`
	Ignore           []string `toml:"ignore" json:"ignore,omitzero" is:"pattern" repository:"add"`
}

// Settings are the values that a run goes by. A cap of 0 is none, and no Containment is the best that works.
type Settings struct {
	Models, Fallbacks                             []string
	Readable, Variables, Ignore                   []string
	InspectModel, Format, Artifacts, Focus        string
	Containment, Setup, Proof, FailOn             string
	AllowTestChanges, Inspect, Deep, Verify       bool
	Timeout, Wait, Silence                        time.Duration
	MaxSteps, MaxPasses, MaxReproductions, Rounds int
	MaxCost                                       float64
	Network                                       []string
	MaxMemory, MaxDisk                            int64
	MaxProcesses                                  int

	Detach    bool // Wait is set, if only to 0
	EnvExempt secret.Exempt
}

// Egress is what the Network admits.
func (s Settings) Egress() egress.Policy {
	policy, _ := egress.Parse(s.Network) // Each entry has been checked.
	return policy
}

// Limits are the caps on a sandbox's commands.
func (s Settings) Limits() sandbox.Limits {
	return sandbox.Limits{Memory: s.MaxMemory, Processes: int64(s.MaxProcesses), Disk: s.MaxDisk}
}

// InspectedRounds is how many rounds a build that is inspected may take by default.
const InspectedRounds = 3

func defaults() Options {
	limits := sandbox.Limits{}.OrDefault()
	return Options{
		MaxMemory: new(Size(limits.Memory)), MaxProcesses: new(int(limits.Processes)), MaxDisk: new(Size(limits.Disk)),
		Format: new("text"), Timeout: new(Duration(15 * time.Minute)), Silence: new(Duration(10 * time.Minute)), MaxPasses: new(8), MaxReproductions: new(5),
	}
}

// Or returns o with the fields that it does not set taken from fallback.
func (o Options) Or(fallback Options) Options {
	config.Origins{}.Inherit(&o, &fallback)
	return o
}

// Validate checks flags as a file's keys are checked, and names the flag at fault.
func (o Options) Validate() error {
	for _, field := range config.Fields(&o) {
		if err := field.Check(check); err != nil {
			return fmt.Errorf("--%s %w", flagName(field.Key), err)
		}
	}
	return nil
}

func flagName(key string) string { return strings.ReplaceAll(key, "_", "-") }

// Given returns as Options those values whose flags were given.
func (s Settings) Given(given func(flag string) bool) (o Options) {
	for field, option := range reflect.ValueOf(&o).Elem().Fields() {
		if given(flagName(field.Tag.Get("toml"))) {
			if option.Kind() == reflect.Pointer {
				option.Set(reflect.New(field.Type.Elem()))
			}
			assign(reflect.Indirect(option), reflect.ValueOf(s).FieldByName(field.Name))
		}
	}
	return o
}

func (o Options) plain() (s Settings) {
	for field, option := range reflect.ValueOf(o).Fields() {
		if !option.IsNil() {
			assign(reflect.ValueOf(&s).Elem().FieldByName(field.Name), reflect.Indirect(option))
		}
	}
	return s
}

func assign(to, from reflect.Value) { to.Set(from.Convert(to.Type())) }

// check is the config.Checker of the is tags of Options.
func check(kind string, value reflect.Value) (want string, ok bool) {
	switch text := value.String(); kind {
	case "model":
		provider, name, _ := strings.Cut(text, "/")
		return "a model as PROVIDER/MODEL, which `opencode models` lists", provider != "" && name != "" && text == strings.TrimSpace(text)
	case "path": // A relative one would mean another place in every repository.
		return "an absolute path, or one that starts with ~/", filepath.IsAbs(text) || inHome(text)
	case "pattern":
		return `a pattern as in .gitignore, such as "dist/" or "*.snap"`, text != "" && text == strings.TrimSpace(text) && !strings.ContainsAny(text, "\x00\n")
	case "variable":
		name, _, _ := strings.Cut(text, "=")
		return "NAME or NAME=value", config.IsIdentifier(name)
	case "time", "time or 0":
		return `a time such as "90s" or "15m"`, value.Int() > 0 || value.Int() == 0 && kind != "time"
	case "size":
		return `a size of 1MB or more, such as "2GB"`, value.Int() >= 1e6
	case "network":
		if _, err := egress.Parse([]string{text}); err != nil {
			return err.Error(), false
		}
		return "", true
	case "dollars":
		return "a number of dollars above 0", value.Float() > 0 && !math.IsInf(value.Float(), 0)
	}
	return kind, false
}

// A Duration is a text such as "90s" in TOML, and nanoseconds in JSON.
type Duration time.Duration

func (d Duration) String() string { return time.Duration(d).String() }

// UnmarshalTOML leaves what is no time as a negative one for check to refuse:
// go-toml would give an error from here no position.
func (d *Duration) UnmarshalTOML(raw []byte) error {
	*d = -1
	if parsed, err := time.ParseDuration(strings.Trim(string(raw), `"'`)); err == nil {
		*d = Duration(parsed)
	}
	return nil
}

// A Size is a text such as "2GB" or "512MiB" in TOML, and bytes in JSON.
type Size int64

func (s Size) String() string { return fmt.Sprint(float64(s)/1e6, "MB") }

// UnmarshalTOML leaves what is no size as a negative one for check to refuse, as Duration does.
func (s *Size) UnmarshalTOML(raw []byte) error {
	text := strings.ToUpper(strings.Trim(string(raw), `"'`))
	unit := strings.TrimLeft(text, "0123456789. ")
	number, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(text, unit)), 64)
	number *= map[string]float64{"KB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12, "KIB": 1 << 10, "MIB": 1 << 20, "GIB": 1 << 30, "TIB": 1 << 40}[unit]
	if *s = -1; err == nil && number < 1e17 {
		*s = Size(number)
	}
	return nil
}

// Models are a list, or in TOML also one text.
type Models []string

// UnmarshalText reads one model.
func (m *Models) UnmarshalText(text []byte) error {
	*m = Models{string(text)}
	return nil
}

// UnmarshalJSON reads a list, which package json refuses for a type that reads text.
func (m *Models) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, (*[]string)(m)) }

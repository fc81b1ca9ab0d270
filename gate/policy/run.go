package policy

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"seconder/gate/envfile"
)

// Run holds the defaults for the flags of a run. A zero field is not set.
type Run struct {
	Models       []string       `json:"model,omitzero"`
	InspectModel string         `json:"inspect_model,omitzero"`
	Format       string         `json:"format,omitzero"`
	Artifacts    string         `json:"artifacts,omitzero"`
	Focus        string         `json:"focus,omitzero"`
	Containment  string         `json:"containment,omitzero"`
	Setup        string         `json:"setup,omitzero"`
	Proof        string         `json:"proof,omitzero"`
	Inspect      bool           `json:"inspect,omitzero"`
	Timeout      time.Duration  `json:"timeout,omitzero"`
	Wait         time.Duration  `json:"wait,omitzero"`
	Silence      time.Duration  `json:"silence,omitzero"`
	MaxSteps     int            `json:"max_steps,omitzero"`
	MaxPasses    int            `json:"max_passes,omitzero"`
	Rounds       int            `json:"rounds,omitzero"`
	MaxCost      float64        `json:"max_cost,omitzero"`
	Readable     []string       `json:"readable,omitzero"`
	Variables    []string       `json:"variables,omitzero"`
	EnvExempt    envfile.Exempt `json:"env_exempt,omitzero"`
}

// DefaultTimeout bounds a run whose Timeout is not set.
const DefaultTimeout = 15 * time.Minute

const everyRole = "run."

var runTables = [...]string{everyRole, "run.reviewer.", "run.inspector.", "run.builder."}

// RunFor returns [run] overlaid with the table of a role, or for "" [run] alone.
func (c *Config) RunFor(role string) Run {
	run := c.runs[max(0, slices.Index(runTables[:], everyRole+role+"."))]
	run.Artifacts, run.EnvExempt = c.runs[0].Artifacts, c.runs[0].EnvExempt
	return run
}

// Or returns r with the fields that it does not set taken from fallback.
func (r Run) Or(fallback Run) Run {
	for field, value := range reflect.ValueOf(&r).Elem().Fields() {
		if value.IsZero() {
			value.Set(reflect.ValueOf(fallback).FieldByIndex(field.Index))
		}
	}
	return r
}

// Validate checks values that came from flags as a file's would be, and names the flag at fault.
func (r Run) Validate() error {
	var checked, unset Run
	given, zero := checked.settings("--", ""), unset.settings("--", "")
	checked = r
	for i, s := range given {
		if value := s.get(); !reflect.DeepEqual(value, zero[i].get()) {
			if err := s.set(value); err != nil {
				return fmt.Errorf("%s %w", strings.ReplaceAll(s.key, "_", "-"), err)
			}
		}
	}
	return nil
}

// settings is the table of [run], or of one role's table, in the form of defaults.
func (r *Run) settings(table, home string) settings {
	count := whole(1, maxCount)
	all := settings{
		bind(table+"model", &r.Models, nil, models, nil),
		bind(table+"inspect_model", &r.InspectModel, "", model, nil),
		bind(table+"format", &r.Format, "", oneOf("text", "json", "github", "sarif", "html"), nil),
		bind(table+"focus", &r.Focus, "", text, nil),
		bind(table+"containment", &r.Containment, "", oneOf("full", "reduced", "none"), moreContained),
		bind(table+"setup", &r.Setup, "", text, nil),
		// A repository's proof stands in for none, never for the user's.
		bind(table+"proof", &r.Proof, "", text, func(_, current string) bool { return current == "" }),
		bind(table+"inspect", &r.Inspect, false, boolean, nil),
		bind(table+"timeout", &r.Timeout, 0, duration, func(a, b time.Duration) bool { return a <= cmp.Or(b, DefaultTimeout) }),
		bind(table+"wait", &r.Wait, 0, duration, nil),
		bind(table+"silence", &r.Silence, 0, duration, nil),
		bind(table+"max_steps", &r.MaxSteps, 0, count, lowerCap),
		bind(table+"max_passes", &r.MaxPasses, 0, count, nil),
		bind(table+"rounds", &r.Rounds, 0, count, nil),
		bind(table+"max_cost", &r.MaxCost, 0, dollars, lowerCap),
		bind(table+"readable", &r.Readable, nil, listOf(userPath(home)), nil),
		bind(table+"variables", &r.Variables, nil, listOf(variable), nil),
	}
	if table != everyRole {
		return all
	}
	// The roles share these two: one run is found among the others, and inspects what another built.
	return append(all,
		bind(table+"artifacts", &r.Artifacts, "", userPath(home), nil),
		bind(table+"env_exempt", (*[]string)(&r.EnvExempt), nil, listOf(glob), nil))
}

// spreadOverRoles repeats each key of [run] for every role that does not set it itself.
func spreadOverRoles(entries []entry) []entry {
	spread := slices.Clone(entries)
	for _, e := range entries {
		table, name := splitKey(e.key)
		if table != everyRole || e.value == opensTable || name == "artifacts" || name == "env_exempt" {
			continue
		}
		for _, role := range runTables[1:] {
			if !slices.ContainsFunc(entries, func(own entry) bool { return own.key == role+name }) {
				spread = append(spread, entry{role + name, e.value, e.origin})
			}
		}
	}
	return spread
}

// inherited reports whether s belongs to a run table that did not set it.
func (c *Config) inherited(s *setting) bool {
	table, name := splitKey(s.key)
	return slices.Contains(runTables[:], table) &&
		(!s.isSet() || table != everyRole && s.origin == c.settings.find(everyRole+name).origin)
}

func lowerCap[T int | float64](a, b T) bool { return b == 0 || a <= b }

// moreContained counts no level as full: a run then takes the best that there is.
func moreContained(a, b string) bool { return a == "full" || a == b || b == "none" }

func model(value any) (string, error) {
	return checked("a model as PROVIDER/MODEL, which `opencode models` lists", func(s string) bool {
		provider, name, _ := strings.Cut(s, "/")
		return provider != "" && name != "" && s == strings.TrimSpace(s)
	})(value)
}

func models(value any) ([]string, error) {
	if one, ok := value.(string); ok {
		value = []string{one}
	}
	return listOf(model)(value)
}

func variable(value any) (string, error) {
	return checked("NAME or NAME=value", func(s string) bool {
		name, _, _ := strings.Cut(s, "=")
		return identifier(name)
	})(value)
}

func glob(value any) (string, error) {
	return checked("a pattern such as .env.test or fixtures/*.env", func(s string) bool {
		_, err := path.Match(s, "")
		return s != "" && err == nil
	})(value)
}

// userPath refuses a relative path, which would mean another place in every repository.
func userPath(home string) parser[string] {
	return func(value any) (string, error) {
		file, _ := value.(string)
		if file == "~" || strings.HasPrefix(file, "~/") {
			file = home + file[1:]
		}
		if !filepath.IsAbs(file) {
			return "", mustBe("an absolute path, or one that starts with ~/", value)
		}
		return filepath.Clean(file), nil
	}
}

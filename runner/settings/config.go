// Package settings works out what a run goes by, from its flags and the [run]
// tables of the config files. Start with Load, add the repository's file with
// Config.Tighten, and ask Config.For.
package settings

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"seconder/gate/policy"
	"seconder/internal/config"
	"seconder/internal/environ"
)

// Config is all that the config files say. The zero Config stands for no files. It is safe for concurrent reading.
type Config struct {
	Policy *policy.Config

	home string
	keys runKeys
}

// Load reads file, or if file is "" the user's config.toml, which may be absent.
func Load(env environ.Vars, file string) (c *Config, err error) {
	c = &Config{home: env.Home(), keys: runKeys{origins: config.Origins{}}}
	c.Policy, err = policy.LoadWith(env, file, &c.keys)
	return c, err
}

// LoadPolicy is Load for a gate outside a run, which a fault in [run] must stop too.
func LoadPolicy(env environ.Vars, file string) (*policy.Config, error) {
	c, err := Load(env, file)
	return c.Policy, err
}

// Tighten adds a repository's file, of which name is only shown. A key that
// could loosen c is an error, after which c must not be used.
func (c *Config) Tighten(name string, data []byte) error { return c.Policy.Tighten(name, data) }

// For lays flags over the table of a role, [run] and the defaults. The role "" has no table.
func (c *Config) For(role string, flags Options) Settings {
	run := c.keys.Run
	table := map[string]Options{"reviewer": run.Reviewer, "inspector": run.Inspector, "builder": run.Builder}[role]
	if flags.Inspect == nil && flags.InspectModel != nil {
		flags.Inspect = new(true)
	}
	options := flags.Or(table).Or(run.Options).Or(defaults())
	if role == "inspector" { // Neither a builder's proof nor the repository's runs unasked.
		options.Proof, options.Verify = cmp.Or(flags.Proof, c.keys.inspectorProof), cmp.Or(options.Verify, options.Deep)
	}
	s := options.plain()
	if s.Detach = options.Wait != nil; c.Policy != nil {
		s.EnvExempt = c.Policy.Run.EnvExempt
	}
	if s.Inspect = s.Inspect && role == "builder"; s.Inspect {
		s.Rounds = cmp.Or(s.Rounds, InspectedRounds)
	}
	s.Rounds, s.Artifacts, s.Readable = max(1, s.Rounds), c.expand(s.Artifacts), slices.Clone(s.Readable)
	for i, path := range s.Readable {
		s.Readable[i] = c.expand(path)
	}
	return s
}

// Defaults returns the Settings of a run with no flags and no files.
func Defaults() Settings { return defaults().plain() }

func inHome(path string) bool { return path == "~" || strings.HasPrefix(path, "~/") }

func (c *Config) expand(path string) string {
	if inHome(path) {
		return filepath.Join(c.home, string(filepath.Separator), path[1:])
	}
	return filepath.Join("", path) // Unlike Clean, it leaves "" alone.
}

// runKeys is a file's part that is not the gate's.
type runKeys struct {
	Run struct {
		Options
		Reviewer  Options `toml:"reviewer"`
		Inspector Options `toml:"inspector"`
		Builder   Options `toml:"builder"`
	} `toml:"run"`

	origins        config.Origins
	inspectorProof *string // as the user's own [run.inspector] has it
}

// Read implements policy.RunKeys.
func (k *runKeys) Read(file *config.File, repository bool) error {
	if file.Empty() {
		return nil
	}
	if !repository {
		err := file.Decode(k, k.origins, check)
		k.inspectorProof = k.Run.Inspector.Proof
		return cmp.Or(err, k.spreadOverRoles(k.origins))
	}
	var wanted struct {
		runKeys
		Proof *string `toml:"proof"` // Often a repository's only key, so it needs no table.
	}
	err := file.Decode(&wanted, k.origins, check)
	if run := &wanted.Run; run.Proof == nil {
		run.Proof, k.origins[&run.Proof] = wanted.Proof, k.origins[&wanted.Proof]
	}
	var unset runKeys
	unset.Run.Options = defaults()
	unset.Run.FailOn = new("medium") // No threshold is all but that.
	return cmp.Or(err, wanted.spreadOverRoles(k.origins), unset.spreadOverRoles(k.origins), k.origins.Tighten(k, &wanted.runKeys, &unset))
}

// spreadOverRoles repeats the keys of [run] in each role's table, so that each table can be tightened by itself.
func (k *runKeys) spreadOverRoles(origins config.Origins) error {
	for _, role := range []*Options{&k.Run.Reviewer, &k.Run.Inspector, &k.Run.Builder} {
		if role.Artifacts != nil {
			return origins[&role.Artifacts].Fault("the roles share one folder; did you mean run.artifacts?")
		}
		origins.Inherit(role, &k.Run.Options)
	}
	return nil
}

// Values lists the keys that a file has set, but for a role none that only repeats [run].
func (k *runKeys) Values() []config.Value {
	shared := map[config.Origin]bool{{}: true}
	return k.origins.Values(slices.DeleteFunc(config.Fields(k), func(field config.Field) bool {
		origin := k.origins[field.Pointer()]
		repeated := shared[origin]
		shared[origin] = repeated || strings.Count(field.Key, ".") == 1
		return repeated
	}))
}

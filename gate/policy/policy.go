// Package policy reads the files that configure the gate. Start with
// Load for the user's config.toml, then Config.Tighten for a repository's
// .seconder.toml; LoadStrict reads a host's auto-mode-gate.json files.
//
// A file with any fault is refused whole, with its name, line and key. The
// package does not protect a file from an agent that may write to it.
package policy

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"seconder/gate/internal/script"
	"seconder/gate/rules"
	"seconder/internal/config"
	"seconder/internal/environ"
)

// RepositoryFile is the name of a repository's policy, at the top of its work tree.
const RepositoryFile = ".seconder.toml"

// embedded is empty in the source. The embed-policy command builds with a policy in its place.
//
//go:embed embedded.toml
var embedded string

// Embedded reports whether this binary holds its policy, and so reads no policy file.
func Embedded() bool { return embedded != "" }

// RunKeys reads the keys of a run, which stand in the same files as the policy.
type RunKeys interface {
	// Read takes its keys from the user's file, or from a repository's.
	Read(file *config.File, repository bool) error
	Values() []config.Value
}

// Load returns the policy in file, or if file is "" in the user's config.toml, which may be absent.
// Of the keys of a run it checks only env_exempt.
func Load(env environ.Vars, file string) (*Config, error) { return LoadWith(env, file, nil) }

// LoadWith is Load, but hands the keys of a run to rest, now and in Tighten.
func LoadWith(env environ.Vars, file string, rest RunKeys) (*Config, error) {
	c := defaults()
	c.rest = rest
	if Embedded() {
		if file != "" {
			return nil, fmt.Errorf("this binary holds its policy, and does not read %s", file)
		}
		return c, c.read("embedded policy", []byte(embedded), c)
	}
	name := cmp.Or(file, filepath.Join(env.ConfigHome(), "seconder", "config.toml"))
	if file == "" && !filepath.IsAbs(name) {
		return c, nil // With no home the name would lead into the working folder, which an agent writes.
	}
	// A link to nothing is a policy that has been lost, not an absent one.
	if _, err := os.Lstat(name); file == "" && errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	data, err := config.Read(name)
	if err != nil {
		return nil, err
	}
	return c, c.read(name, data, c)
}

// Tighten adds a repository's policy, of which name is only shown. A key that
// could loosen c is an error, after which c must not be used.
func (c *Config) Tighten(name string, toml []byte) error {
	if len(toml) == 0 {
		return nil
	}
	wanted := new(Config)
	if err := c.read(name, toml, wanted); err != nil {
		return err
	}
	return c.origins.Tighten(c, wanted, defaults())
}

// TightenFrom adds the policy in the work tree at root, if there is one.
func (c *Config) TightenFrom(root string) error {
	if Embedded() {
		return nil
	}
	name := filepath.Join(root, RepositoryFile)
	data, err := config.ReadRegular(name)
	if err != nil {
		return err
	}
	return c.Tighten(name, data)
}

// Switch overrides a key such as harm.enabled for the flag of that name.
func (c *Config) Switch(key string, on bool, flag string) error {
	for _, field := range config.Fields(c) {
		if enabled, ok := field.Pointer().(*bool); ok && field.Key == key {
			*enabled, c.origins[enabled] = on, config.Origin{Key: key, At: flag}
			return c.consistent()
		}
	}
	return fmt.Errorf("%s: the policy has no switch %s", flag, key)
}

// Outcome returns what a script problem of this kind leads to, and whether a file says so.
func (c *Config) Outcome(kind script.Kind) (effect rules.Effect, set bool) {
	s := &c.Scripts
	action := map[script.Kind]*Action{
		script.Truncated: &s.OnTruncated, script.Unreadable: &s.OnUnreadable, script.DynamicChild: &s.OnDynamicChild, script.Limit: &s.OnLimit,
	}[kind]
	return action.Effect(), c.origins.Has(action)
}

// Values lists the keys in force.
func (c *Config) Values() []config.Value {
	values := c.origins.Values(config.Fields(c))
	if c.rest != nil {
		values = append(values, c.rest.Values()...)
	}
	return values
}

// read decodes the user's file into c itself, and a repository's into another Config.
func (c *Config) read(name string, data []byte, into *Config) error {
	file, err := config.TOML(name, data)
	if err != nil {
		return err
	}
	if err = file.Decode(into, c.origins, check); c.rest == nil {
		file.Skip("run", "proof")
	} else if err == nil {
		err = c.rest.Read(file, into != c)
	}
	if err == nil {
		err = file.Done()
	}
	for _, exception := range into.Exceptions {
		err = cmp.Or(err, exception.complete(c.origins, into != c))
	}
	return cmp.Or(err, into.completeQuestions(c.origins), c.consistent())
}

// consistent checks what no single key can be checked for.
func (c *Config) consistent() error {
	switch preflight := &c.Proxy.Preflight; {
	case c.Proxy.Enabled && c.Proxy.Required == "":
		return c.origins[&c.Proxy.Required].Fault("is empty, but the proxy check is on")
	case preflight.Enabled && preflight.CheckURL == "":
		return c.origins[&preflight.CheckURL].Fault("is empty, but the preflight is on")
	case c.questionCount() > MaxQuestions:
		return c.origins[&c.Custom].Fault(fmt.Sprintf("the judge takes %d questions at most, built-in ones included", MaxQuestions))
	}
	return nil
}

// Package policy reads the files that configure the gate and a run. Start with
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
	"slices"

	"seconder/gate/environ"
	"seconder/gate/rules"
	"seconder/gate/script"
)

// RepositoryFile is the name of a repository's policy, at the top of its work tree.
const RepositoryFile = ".seconder.toml"

// embedded is empty in the source. The embed-policy command builds with a policy in its place.
//
//go:embed embedded.toml
var embedded string

// Embedded reports whether this binary holds its policy, and so reads no policy file.
func Embedded() bool { return embedded != "" }

// Config is the policy in force. It is safe for concurrent reading.
type Config struct {
	OnError, OnPass rules.Effect
	Exceptions      []*Exception // in the order in which they are tried
	Limits          script.Limits
	Judge           Judge
	Proxy           Proxy

	outcomes [len(outcomeKeys)]rules.Effect
	runs     [len(runTables)]Run
	settings settings
}

// Load returns the policy in file, or if file is "" in the user's config.toml, which may be absent.
func Load(env environ.Vars, file string) (*Config, error) {
	c := defaults(env.Home())
	if Embedded() {
		if file != "" {
			return nil, fmt.Errorf("this binary holds its policy, and does not read %s", file)
		}
		return c, c.read("embedded policy", []byte(embedded), false)
	}
	name := cmp.Or(file, filepath.Join(env.ConfigHome(), "seconder", "config.toml"))
	if file == "" && !filepath.IsAbs(name) {
		return c, nil // With no home the name would lead into the working folder, which an agent writes.
	}
	// A link to nothing is a policy that has been lost, not an absent one.
	if _, err := os.Lstat(name); file == "" && errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	data, err := readFile(name, maxTOMLBytes)
	if err != nil {
		return nil, err
	}
	return c, c.read(name, data, false)
}

// Tighten adds a repository's policy, of which name is only shown. A key that
// could loosen c is an error, after which c must not be used.
func (c *Config) Tighten(name string, toml []byte) error {
	return c.read(name, toml, true)
}

// TightenFrom adds the policy in the work tree at root, if there is one.
func (c *Config) TightenFrom(root string) error {
	if Embedded() {
		return nil
	}
	name := filepath.Join(root, RepositoryFile)
	data, err := readRegular(name, maxTOMLBytes)
	if err != nil {
		return err
	}
	return c.Tighten(name, data)
}

// Switch overrides a key such as harm.enabled for the flag of that name.
func (c *Config) Switch(key string, on bool, flag string) error {
	if err := c.settings.apply(entry{key: key, value: on, origin: origin{file: flag}}, false); err != nil {
		return err
	}
	return c.complete()
}

// Outcome returns what a script problem of this kind leads to, the key that
// says so, and whether a file set that key.
func (c *Config) Outcome(kind script.Kind) (effect rules.Effect, key string, set bool) {
	key = outcomeKeys[kind]
	return c.outcomes[kind], key, c.settings.find(key).isSet()
}

// Values lists the policy in force. Of the run tables it lists what a file has set.
func (c *Config) Values() []Value {
	values := slices.DeleteFunc(slices.Clone(c.settings), c.inherited).values()
	for i, exception := range c.Exceptions {
		values = append(values, exception.settings.numbered(i)...)
	}
	for i, question := range c.Judge.Custom {
		values = append(values, question.settings.numbered(i)...)
	}
	return values
}

func (c *Config) read(name string, data []byte, repository bool) error {
	entries, err := parseTOML(name, data)
	if err != nil {
		return err
	}
	if entries, err = c.takeLists(entries, repository); err != nil {
		return err
	}
	if i := slices.IndexFunc(entries, func(e entry) bool { return e.key == "proof" }); i >= 0 && repository {
		entries[i].key = everyRole + "proof" // Often a repository's only key, so it needs no table.
	}
	for _, e := range spreadOverRoles(entries) {
		if err := c.settings.apply(e, repository); err != nil {
			return err
		}
	}
	return c.complete()
}

// complete checks what no single key can be checked for.
func (c *Config) complete() error {
	switch preflight := c.Proxy.Preflight; {
	case c.Proxy.Enabled && c.Proxy.Required == "":
		return c.settings.fault("proxy.required_proxy", "is empty, but the proxy check is on")
	case preflight.Enabled && preflight.CheckURL == "":
		return c.settings.fault("proxy.preflight.check_url", "is empty, but the preflight is on")
	case len(c.Judge.Custom) > MaxQuestions-c.builtInQuestions():
		return c.Judge.Custom[len(c.Judge.Custom)-1].at.fault(questionsKey,
			fmt.Errorf("the judge takes %d questions at most, built-in ones included", MaxQuestions))
	}
	return nil
}

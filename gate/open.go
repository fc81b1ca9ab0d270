package gate

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"seconder/gate/internal/strict"
	"seconder/gate/policy"
	"seconder/gate/rules"
	"seconder/gate/shell"
	"seconder/internal/config"
	"seconder/internal/environ"
	"seconder/internal/realpath"
)

// Options describe a gate outside a run.
type Options struct {
	Role     rules.Role // "" means Strict with a Host, and General without
	Host     string     // whose auto-mode-gate.json files configure the strict role
	File     string     // a policy in place of the user's
	Shell    string     // the dialect, if it is not the policy's or bash
	Dir      string     // where commands would start
	Project  string     // a folder of the project; "" means Dir
	Switches []Switch
	Env      environ.Vars
	Ask      strict.Ask // reaches the host's model
	Explain  io.Writer  // as a Gate's

	// Load stands in for policy.Load, so that a caller can check the keys of a run too.
	Load func(env environ.Vars, file string) (*policy.Config, error)
}

// A Switch turns a check on or off, whatever the policy says.
type Switch struct {
	Key, Flag string
	On        bool
}

// Decide returns the Decision on a line, under the policy files in force. A fault in one is a denial.
func (o Options) Decide(ctx context.Context, line string) Decision {
	return o.decide(func(g Gate) Decision { return g.Decide(ctx, line) })
}

// DecideArgs is Decide for a command that is given as arguments.
func (o Options) DecideArgs(ctx context.Context, args []string) Decision {
	return o.decide(func(g Gate) Decision { return g.Decide(ctx, g.line(args)) })
}

// DecideFiles is Decide for what a host's file tool would read and write.
func (o Options) DecideFiles(accesses []shell.Access) Decision {
	return o.decide(func(g Gate) Decision { return Decision{Decision: g.files(accesses)} })
}

func (o Options) decide(ask func(Gate) Decision) (d Decision) {
	defer denyOnPanic(&d)
	g, err := o.open()
	if err != nil {
		return Refuse("policy", err)
	}
	return ask(g)
}

// Values lists the policy in force, with the origin of each value.
func (o Options) Values() ([]config.Value, error) {
	switch g, err := o.open(); {
	case err != nil:
		return nil, err
	case g.Role == rules.Strict:
		return g.Strict.Policy.Values(), nil
	default:
		return g.Config.Values(), nil
	}
}

// open reads the policy files. It starts no program.
func (o Options) open() (g Gate, err error) {
	if o.Host != "" {
		o.Role = cmp.Or(o.Role, rules.Strict)
	}
	project := realpath.Of(cmp.Or(o.Project, o.Dir))
	place := shell.Place{Dir: realpath.Of(o.Dir), Root: Top(project), Home: o.Env.Home(), Temp: tempFolders(o.Env)}
	g = Gate{Role: cmp.Or(o.Role, rules.General), Place: place, Env: o.Env, Shell: o.Shell, Explain: o.Explain}
	if o.Role == rules.Strict {
		g.Strict, err = o.strict(slices.Compact([]string{place.Root, project}))
	} else {
		g.Config, err = o.config(place.Root)
	}
	return g, err
}

// line returns arguments as a line in the gate's dialect, with their boundaries
// kept. A lone argument is taken for a line already, unless it names a file:
// no program is called "git push", and allowing it would mislead.
func (g Gate) line(args []string) string {
	if _, err := os.Lstat(shell.Abs(g.Place.Dir, args[0])); len(args) == 1 && (err != nil || !strings.Contains(args[0], "/")) {
		return args[0]
	}
	if g.Role == rules.Strict && g.Strict.Policy.Shell != "bash" {
		return strict.Quote(args)
	}
	return shell.Quote(args)
}

func (o Options) config(root string) (*policy.Config, error) {
	if o.Load == nil {
		o.Load = policy.Load
	}
	c, err := o.Load(o.Env, o.File)
	if err == nil {
		err = c.TightenFrom(root)
	}
	for i := 0; i < len(o.Switches) && err == nil; i++ {
		err = c.Switch(o.Switches[i].Key, o.Switches[i].On, o.Switches[i].Flag)
	}
	return c, err
}

func (o Options) strict(projects []string) (strict.Gate, error) {
	if i := slices.IndexFunc(o.Switches, func(s Switch) bool { return s.On }); i >= 0 {
		return strict.Gate{}, errors.New(o.Switches[i].Flag + " is no check of the strict role; choose another role")
	}
	p, err := policy.LoadStrict(o.Env, o.Host, o.File, projects...)
	if err == nil && o.Shell != "" {
		p.SetShell(o.Shell)
	}
	return strict.Gate{Policy: p, Ask: o.Ask}, err
}

// Top returns the nearest folder that holds .git, or else dir.
func Top(dir string) string {
	for top := dir; ; top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			return top
		}
		if top == filepath.Dir(top) {
			return dir
		}
	}
}

func tempFolders(env environ.Vars) []string {
	folders := []string{"/tmp", "/var/tmp"}
	if runtime.GOOS == "darwin" {
		folders = append(folders, "/private/tmp", "/private/var/tmp")
	}
	if dir := cmp.Or(env.Get("TMPDIR"), env.Get("TEMP")); filepath.IsAbs(dir) {
		return slices.Insert(folders, 0, filepath.Clean(dir))
	}
	return folders
}

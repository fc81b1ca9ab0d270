package cmd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"seconder/gate"
	"seconder/gate/hook"
	"seconder/gate/rules"
	"seconder/gate/shell"
)

// maxGateInput is far over the limit on a command, because a hook event for another tool may hold a whole file.
const maxGateInput = 8 << 20

type gateOptions struct {
	gate.Options
	sys                  System
	role, hook, format   string
	explain, checkConfig bool
}

func gateCommand(sys System) *cobra.Command {
	o := &gateOptions{sys: sys, Options: gate.Options{Dir: sys.Dir, Env: sys.Env}}
	c := &cobra.Command{
		Use:   "gate [flags] [--] [COMMAND...]",
		Short: "Decide whether a command may run; never run it",
		Long: `Decide whether a command may run, and print ALLOW, ASK or DENY with a reason.
The command comes as arguments, or on stdin as text or as a host's hook event.

The exit status is 0 for ALLOW, 125 for ASK and 126 for DENY. A hook event is
answered in the host's own format, with status 0.`,
		Example: `  seconder gate git push --force
  echo 'make && rm -rf ~' | seconder gate --role builder --explain
  seconder gate --check-config`,
		RunE: func(c *cobra.Command, args []string) error { return o.run(c.Context(), args) },
	}
	flags := c.Flags()
	flags.SetInterspersed(false)
	choiceFlag(c, &o.role, "role", "the `ROLE` whose rules apply, by default the first", "general", "builder", "reviewer", "strict")
	choiceFlag(c, &o.Host, "host", "be strict, by the auto-mode-gate.json of this `HOST`", "opencode", "pi")
	choiceFlag(c, &o.Shell, "shell", "the command's `DIALECT`", "bash", "powershell", "cmd")
	choiceFlag(c, &o.format, "format", "the `FORMAT` of the answer", "text", "json")
	choiceFlag(c, &o.hook, "hook", "stdin is an event of this `HOST`", "claude", "codex", "opencode", "pi")
	flags.StringVar(&o.File, "config", "", "read the policy in `FILE` in place of your own")
	flags.BoolVar(&o.explain, "explain", false, "print each command found, its rule and the judge's scores on stderr")
	flags.BoolVar(&o.checkConfig, "check-config", false, "validate the policy files, and print each value with its origin")
	o.switchFlags(c, "harm", "harm.enabled", "the judge's harm check")
	o.switchFlags(c, "proxy", "proxy.enabled", "the required proxy")
	o.switchFlags(c, "preflight", "proxy.preflight.enabled", "the live test of the proxy")
	return c
}

// choiceFlag adds a flag that takes one of a few words.
func choiceFlag(c *cobra.Command, value *string, name, usage string, words ...string) {
	c.Flags().Func(name, usage+": "+strings.Join(words, ", "), func(word string) error {
		if *value = word; !slices.Contains(words, word) {
			return errors.New("choose one of " + strings.Join(words, ", "))
		}
		return nil
	})
	cobra.CheckErr(c.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

// switchFlags adds --NAME and --no-NAME, of which the last one given counts.
func (o *gateOptions) switchFlags(c *cobra.Command, name, key, what string) {
	add := func(flag, usage string, on bool) {
		c.Flags().BoolFunc(flag, usage, func(value string) error {
			given, err := strconv.ParseBool(value)
			o.Switches = append(o.Switches, gate.Switch{Key: key, Flag: "--" + flag, On: given == on})
			return err
		})
	}
	add(name, "turn on "+what, true)
	add("no-"+name, "turn off "+what, false)
}

func (o *gateOptions) run(ctx context.Context, args []string) error {
	switch {
	case len(args) > 0 && (o.checkConfig || o.hook != ""):
		return errors.New("--check-config and --hook take no command")
	case o.checkConfig:
		return o.printConfig()
	case len(args) > 0:
		return o.print(o.decide(ctx, func(g gate.Gate) string { return g.Line(args) }))
	}
	if file, ok := o.sys.Stdin.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return o.print(o.decide(ctx, func(gate.Gate) string { return "" })) // Waiting would look like a hang.
	}
	input, err := io.ReadAll(io.LimitReader(transform.NewReader(o.sys.Stdin, unicode.BOMOverride(transform.Nop)), maxGateInput+1))
	if len(input) > maxGateInput {
		err = fmt.Errorf("the input is over the limit of %d MiB", maxGateInput>>20)
	}
	if event, ok := o.event(input); ok {
		event.Err = cmp.Or(err, event.Err)
		return o.answer(ctx, event)
	}
	if err != nil {
		return o.print(gate.Refuse("input", err))
	}
	return o.print(o.decide(ctx, func(gate.Gate) string { return strings.TrimRight(string(input), "\r\n") }))
}

// event reads input as a hook event. An adapter's input is a model's command, which must not pass for one.
func (o *gateOptions) event(input []byte) (event hook.Event, ok bool) {
	switch {
	case o.hook != "":
		return hook.Host(o.hook).Event(input), true
	case o.format == "json":
		return event, false
	}
	return hook.Parse(input)
}

func (o *gateOptions) open() (gate.Gate, error) {
	o.Role = rules.Role(cmp.Or(o.role, string(rules.General)))
	if o.Host != "" {
		o.Role = rules.Role(cmp.Or(o.role, string(rules.Strict)))
		o.Ask = func(ctx context.Context, model, prompt string) (string, error) {
			return hook.Ask(ctx, o.Env, hook.Host(o.Host), model, prompt)
		}
	}
	return gate.Open(o.Options)
}

// decide takes the line as a function, because the policy says in which dialect arguments are quoted.
func (o *gateOptions) decide(ctx context.Context, line func(gate.Gate) string) (d gate.Decision) {
	defer gate.DenyOnPanic(&d)
	g, err := o.open()
	if err != nil {
		return gate.Refuse("policy", err)
	}
	if o.explain {
		g.Explain = o.sys.Stderr
	}
	return g.Decide(ctx, line(g))
}

func (o *gateOptions) print(d gate.Decision) (err error) {
	if o.format == "json" {
		err = json.NewEncoder(o.sys.Stdout).Encode(d)
	} else {
		_, err = fmt.Fprintln(o.sys.Stdout, d)
	}
	return cmp.Or(err, error([...]exit{rules.Allow: 0, rules.Ask: 125, rules.Deny: 126}[d.Effect]))
}

func (o *gateOptions) answer(ctx context.Context, event hook.Event) error {
	if event.Err != nil {
		return event.Answer(o.sys.Stdout, hook.Block, gate.Refuse("input", event.Err).String())
	}
	if event.Shell == "" {
		return event.Answer(o.sys.Stdout, hook.Pass, "")
	}
	if event.Shell != "bash" {
		o.Shell = event.Shell
	}
	o.Dir = filepath.FromSlash(shell.Abs(o.Dir, event.Dir))
	// The agent picks the event's folder, and must not leave the project's policy behind that way.
	if event.Host == hook.Claude {
		o.Project = o.Env.Get("CLAUDE_PROJECT_DIR")
	}
	if o.hook != "" {
		o.Project = cmp.Or(o.Project, o.sys.Dir)
	}
	d := o.decide(ctx, func(gate.Gate) string { return event.Command })
	permission := [...]hook.Permission{rules.Allow: hook.Pass, rules.Ask: hook.Confirm, rules.Deny: hook.Block}[d.Effect]
	if d.Excepted {
		permission = hook.Approve
	}
	return event.Answer(o.sys.Stdout, permission, d.String())
}

func (o *gateOptions) printConfig() error {
	g, err := o.open()
	if err != nil {
		return err
	}
	if o.format == "json" {
		return json.NewEncoder(o.sys.Stdout).Encode(g.Values())
	}
	table := tabwriter.NewWriter(o.sys.Stdout, 0, 0, 2, ' ', 0)
	for _, value := range g.Values() {
		fmt.Fprintf(table, "%s\t%s\n", value.Origin, value)
	}
	return table.Flush()
}

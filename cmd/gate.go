package cmd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"seconder/gate"
	"seconder/gate/hook"
	"seconder/gate/rules"
	"seconder/internal/config"
	"seconder/runner/settings"
)

// maxGateInput is far over the limit on a command, because a hook event for another tool may hold a whole file.
const maxGateInput = 8 << 20

type gateOptions struct {
	gate.Options
	sys                  System
	hook                 hook.Host
	format               string
	explain, checkConfig bool
}

func (sys System) gateCommand() *cobra.Command {
	o := &gateOptions{sys: sys, Options: gate.Options{Dir: sys.Dir, Env: sys.Env, Load: settings.LoadPolicy}}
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
	roleFlag(c, &o.Role, "the `ROLE` whose rules apply, by default the first")
	choiceFlag(c, &o.Host, "host", "be strict, by the auto-mode-gate.json of this `HOST`", "opencode", "pi")
	choiceFlag(c, &o.Shell, "shell", "the command's `DIALECT`", "bash", "powershell", "cmd")
	formatFlag(c, &o.format, "text", "json")
	choiceFlag(c, &o.hook, "hook", "stdin is an event of this `HOST`", hook.Hosts...)
	configFlag(c, &o.File)
	flags.BoolVar(&o.explain, "explain", false, "print each command found, its rule and the judge's scores on stderr")
	flags.BoolVar(&o.checkConfig, "check-config", false, "validate the policy files, and print each value with its origin")
	o.switchFlags(c, "harm", "harm.enabled", "the judge's harm check")
	o.switchFlags(c, "proxy", "proxy.enabled", "the required proxy")
	o.switchFlags(c, "preflight", "proxy.preflight.enabled", "the live test of the proxy")
	return c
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
	if o.Host != "" {
		o.Ask = func(ctx context.Context, model, prompt string) (string, error) {
			return hook.Ask(ctx, o.Env, hook.Host(o.Host), model, prompt)
		}
	}
	if o.explain {
		o.Explain = o.sys.Stderr
	}
	switch {
	case len(args) > 0 && (o.checkConfig || o.hook != ""):
		return errors.New("--check-config and --hook take no command")
	case o.checkConfig:
		return o.printConfig()
	case len(args) > 0:
		return o.print(o.DecideArgs(ctx, args))
	}
	if file, ok := o.sys.Stdin.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return o.print(o.Decide(ctx, "")) // Waiting would look like a hang.
	}
	input, err := io.ReadAll(io.LimitReader(transform.NewReader(o.sys.Stdin, unicode.BOMOverride(transform.Nop)), maxGateInput+1))
	if len(input) > maxGateInput {
		err = fmt.Errorf("the input is over the limit of %d MiB", maxGateInput>>20)
	}
	if event, ok := o.event(input); ok {
		event.Err = cmp.Or(err, event.Err)
		return event.Decide(ctx, o.Options, o.sys.Stdout)
	}
	if err != nil {
		return o.print(gate.Refuse("input", err))
	}
	return o.print(o.Decide(ctx, strings.TrimRight(string(input), "\r\n")))
}

// event reads input as a hook event. A caller that names a format trusts the exit status, so its command must not pass for one.
func (o *gateOptions) event(input []byte) (event hook.Event, ok bool) {
	switch {
	case o.hook != "":
		return o.hook.Event(input), true
	case o.format != "":
		return event, false
	}
	return hook.Parse(input)
}

func (o *gateOptions) print(d gate.Decision) (err error) {
	if o.format == "json" {
		err = json.NewEncoder(o.sys.Stdout).Encode(d)
	} else {
		_, err = fmt.Fprintln(o.sys.Stdout, d)
	}
	return cmp.Or(err, error([...]exit{rules.Allow: 0, rules.Ask: 125, rules.Deny: 126}[d.Effect]))
}

func (o *gateOptions) printConfig() error {
	values, err := o.Values()
	if err != nil {
		return err
	}
	if o.format == "json" {
		return json.NewEncoder(o.sys.Stdout).Encode(values)
	}
	_, err = io.WriteString(o.sys.Stdout, config.Table(values))
	return err
}

package cmd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/runner"
	"seconder/runner/settings"
)

// runOptions are the flags that review, inspect, build and reply share.
type runOptions struct {
	sys    System
	runner runner.Runner
	role   artifacts.Role
	flags  settings.Settings // what the flags hold; complete adds how the config says to show and await the run
	config string
	dryRun bool
}

// newRun makes c start the job that describe returns. However it fails, it answers in the format asked for.
func newRun(sys System, role artifacts.Role, c *cobra.Command, describe func(context.Context, []string) (runner.Job, error)) *runOptions {
	o := &runOptions{sys: sys, runner: sys.runner(), role: role}
	defaults, f := settings.Defaults(), c.Flags()
	f.StringArrayVarP(&o.flags.Models, "model", "m", nil, "`PROVIDER/MODEL[#variant]`; repeat it for several side by side")
	f.StringArrayVar(&o.flags.Fallbacks, "fallback", nil, "let `MODEL` take over if the provider has no quota, refuses the key or stays down")
	f.StringVar(&o.flags.Focus, "focus", "", "`TEXT` that says what to look at hardest")
	choiceFlag(c, &o.flags.FailOn, "fail-on", "only a finding of this `SEVERITY` or a worse one bars approval", "high", "medium", "low")
	formatFlag(c, &o.flags.Format, report.Formats...)
	f.StringVar(&o.flags.Artifacts, "artifacts", "", "keep the run's files under `DIR`, outside the repository")
	configFlag(c, &o.config)
	f.DurationVar(&o.flags.Timeout, "timeout", 0, fmt.Sprintf("end the run after this long (default %s)", defaults.Timeout))
	f.DurationVar(&o.flags.Silence, "silence", 0, fmt.Sprintf("end the run if the provider sends nothing for this long (default %s)", defaults.Silence))
	f.DurationVar(&o.flags.Wait, "wait", 0, "run in the background; exit 4 if it has not ended after this long")
	f.IntVar(&o.flags.MaxSteps, "max-steps", 0, "end the run after `N` requests to a model")
	f.Float64Var(&o.flags.MaxCost, "max-cost", 0, "end the run once it has cost `USD`")
	if role != artifacts.Reviewer {
		f.IntVar(&o.flags.MaxPasses, "max-passes", 0, fmt.Sprintf("inspect a large change in at most `N` prompts (default %d)", defaults.MaxPasses))
	}
	if role != artifacts.Builder {
		f.BoolVar(&o.flags.Deep, "deep", false, "have it read four times, each with another question; an inspection also gets --verify")
	}
	if role != artifacts.Builder && role != artifacts.Reviewer {
		f.BoolVar(&o.flags.Verify, "verify", false, "have each high or medium finding reproduced with a test, which the runner runs")
		f.IntVar(&o.flags.MaxReproductions, "max-reproductions", 0, fmt.Sprintf("reproduce the gravest `N` findings (default %d)", defaults.MaxReproductions))
	}
	f.BoolVar(&o.dryRun, "dry-run", false, "show what would be sent, and to whom; call no model")
	f.SortFlags = false

	c.SetFlagErrorFunc(func(c *cobra.Command, err error) error {
		o.flags.Format = formatAmong(sys.Args)
		if strings.Contains(err.Error(), "shorthand") {
			err = fmt.Errorf("%w; put -- before an argument that starts with a dash", err)
		}
		return o.fail(usage(c, err))
	})
	checkArgs := c.Args
	c.Args = cobra.ArbitraryArgs
	c.RunE = func(c *cobra.Command, args []string) error {
		if err := checkArgs(c, args); err != nil {
			return o.fail(err)
		}
		job, err := describe(c.Context(), args)
		if err == nil {
			err = o.complete(&job, c.Flags())
		}
		if err != nil {
			return o.fail(err)
		}
		return o.start(c.Context(), job)
	}
	return o
}

// formatAmong finds --format in a command line that could not be parsed.
func formatAmong(args []string) string {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	format := flags.String("format", "", "")
	_ = flags.Parse(args)
	return *format
}

// complete adds the flags to the job, and takes from the config how to show and await it.
func (o *runOptions) complete(job *runner.Job, given *pflag.FlagSet) error {
	// An unset variable must not pass for a value: --proof "$UNSET" would prove nothing.
	var err error
	given.Visit(func(f *pflag.Flag) {
		value := strings.TrimSpace(f.Value.String())
		text := f.Value.Type() == "string"
		if text && value == "" && f.Name != "focus" || !text && (value == "0" || value == "0s") && f.Name != "wait" {
			err = fmt.Errorf("--%s cannot be %s; give it a value, or leave it out", f.Name, cmp.Or(value, "empty"))
		}
	})
	o.role, o.flags.Artifacts = job.Role, o.sys.path(o.flags.Artifacts)
	flags := o.flags.Given(given.Changed)
	if err = cmp.Or(err, flags.Validate()); err != nil {
		return err
	}
	job.Flags, job.Config = flags.Or(job.Flags), cmp.Or(o.sys.path(o.config), job.Config)
	// A worker and each reply read it again, and would find a pipe empty.
	if info, err := os.Stat(job.Config); err == nil && job.Config != os.DevNull && (!info.Mode().IsRegular() || strings.HasPrefix(job.Config, "/dev/")) {
		return fmt.Errorf("--config %s is not a regular file; save the settings in one", job.Config)
	}
	config, err := settings.Load(o.sys.Env, job.Config)
	if err != nil {
		return err
	}
	o.flags = config.For(string(job.Role), flags)
	return nil
}

func (o *runOptions) start(ctx context.Context, job runner.Job) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	if o.dryRun {
		preview, err := o.runner.Preview(ctx, job)
		if err != nil {
			return o.fail(err)
		}
		return printAs(o.sys, o.flags.Format, preview, preview.String())
	}

	progress := report.NewProgress(o.sys.Stderr, o.sys.Env)
	announce := func(record *artifacts.Record) {
		progress.Show(artifacts.Event{Kind: artifacts.Phase, Text: "run " + record.ID})
	}
	var record *artifacts.Record
	var err error
	if !o.flags.Detach {
		record = o.runner.Do(ctx, job, announce, progress.Show)
	} else if record, err = o.runner.Detach(job); err == nil && record.ID != "" {
		announce(record)
		ctx, cancel := context.WithTimeout(ctx, o.flags.Wait)
		defer cancel()
		record, err = runner.Follow(ctx, artifacts.Folder(record.Artifacts), progress.Show)
	}
	progress.Close()
	if err != nil {
		return o.fail(err)
	}
	return conclude(o.sys, o.flags.Format, record)
}

func (o *runOptions) fail(err error) error {
	if config, err := settings.Load(o.sys.Env, ""); err == nil && o.config == "" {
		o.flags.Format = cmp.Or(o.flags.Format, config.For(string(o.role), settings.Options{}).Format)
	}
	return conclude(o.sys, o.flags.Format, runner.Failure(o.role, err))
}

// proofFlags adds the flags that say how the user's commands are run.
func (o *runOptions) proofFlags(c *cobra.Command, proofUsage string) {
	f := c.Flags()
	f.StringVar(&o.flags.Setup, "setup", "", "run `CMD` first, with the network, on your files alone")
	f.StringVar(&o.flags.Proof, "proof", "", proofUsage)
	f.StringArrayVar(&o.flags.Network, "network", nil, "let commands reach `HOST[:PORT]`, your localhost:PORT, or your package registries (registries); repeat it for several")
	choiceFlag(c, &o.flags.Containment, "containment", "the sandbox's `LEVEL`, by default the best that works here", "full", "reduced", "none")
}

func (o *runOptions) testChangesFlag(c *cobra.Command) {
	c.Flags().BoolVar(&o.flags.AllowTestChanges, "allow-test-changes", false, "accept a patch that passes only with its own changes to the tests")
}

// buildFlags adds the flags of a build, which a reply to one takes too.
func (o *runOptions) buildFlags(c *cobra.Command) {
	f := c.Flags()
	o.proofFlags(c, "run `CMD` on the patch; the build fails if it does")
	o.testChangesFlag(c)
	f.BoolVar(&o.flags.Inspect, "inspect", false, "have the patch inspected, and send faults back to the builder")
	f.StringVar(&o.flags.InspectModel, "inspect-model", "", "inspect with this `MODEL` (default the builder's)")
	f.IntVar(&o.flags.Rounds, "rounds", 0, fmt.Sprintf("let the builder try `N` times (default 1, or %d with --inspect)", settings.InspectedRounds))
}

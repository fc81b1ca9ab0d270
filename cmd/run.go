package cmd

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/runner"
	"seconder/runner/settings"
)

// The names of a run's flags, in groups.
const (
	commonFlags  = "model fallback focus fail-on dry-run max-cost max-steps timeout silence wait artifacts config "
	commandFlags = "setup proof network containment "
	verifyFlags  = "deep verify max-reproductions "
	builderFlags = "allow-test-changes inspect inspect-model rounds "
)

// flagsOf names the flags of a role. No role is a reply's, which may be to any.
func flagsOf(role artifacts.Role) string {
	switch role {
	case artifacts.Reviewer:
		return commonFlags + "deep"
	case artifacts.Inspector:
		return commonFlags + "max-passes " + verifyFlags + commandFlags
	case artifacts.Builder:
		return commonFlags + "max-passes " + commandFlags + builderFlags
	}
	return commonFlags + "max-passes " + verifyFlags + commandFlags + builderFlags
}

func (app *cli) defineRunFlags() {
	c := &cobra.Command{}
	f, s, defaults := c.Flags(), &app.flags, settings.Defaults()
	f.StringArrayVarP(&s.Models, "model", "m", nil, "`PROVIDER/MODEL[#variant]`; repeat it for several side by side")
	f.StringArrayVar(&s.Fallbacks, "fallback", nil, "let `MODEL` take over if the provider has no quota, refuses the key or stays down")
	f.StringVar(&s.Focus, "focus", "", "`TEXT` that says what to look at hardest")
	choiceFlag(c, &s.FailOn, "fail-on", "only a finding of this `SEVERITY` or a worse one bars approval", "high", "medium", "low")
	f.StringVar(&s.Artifacts, "artifacts", "", "keep the run's files under `DIR`, outside the repository")
	configFlag(c, &app.config)
	f.DurationVar(&s.Timeout, "timeout", 0, fmt.Sprintf("end the run after this long (default %s)", defaults.Timeout))
	f.DurationVar(&s.Silence, "silence", 0, fmt.Sprintf("end the run if the provider sends nothing for this long (default %s)", defaults.Silence))
	f.DurationVar(&s.Wait, "wait", 0, "run in the background; exit 4 if it has not ended after this long")
	f.IntVar(&s.MaxSteps, "max-steps", 0, "end the run after `N` requests to a model")
	f.Float64Var(&s.MaxCost, "max-cost", 0, "end the run once it has cost `USD`")
	f.BoolVar(&app.dryRun, "dry-run", false, "show what would be sent, and to whom; call no model")

	f.IntVar(&s.MaxPasses, "max-passes", 0, fmt.Sprintf("inspect a large change in at most `N` prompts (default %d)", defaults.MaxPasses))
	f.BoolVar(&s.Deep, "deep", false, "have it read four times, each with another question; an inspection also gets --verify")
	f.BoolVar(&s.Verify, "verify", false, "have each high or medium finding reproduced with a test, which the runner runs")
	f.IntVar(&s.MaxReproductions, "max-reproductions", 0, fmt.Sprintf("reproduce the gravest `N` findings (default %d)", defaults.MaxReproductions))

	f.StringVar(&s.Setup, "setup", "", "run `CMD` first, with the network, on your files alone")
	f.StringVar(&s.Proof, "proof", "", "run `CMD` on the changed files; the run does not succeed if that fails")
	f.StringArrayVar(&s.Network, "network", nil,
		"let commands reach `HOST[:PORT]`, your localhost:PORT, or your package registries (registries); repeat it for several")
	choiceFlag(c, &s.Containment, "containment", "the sandbox's `LEVEL`, by default the best that works here", "full", "reduced", "none")

	f.BoolVar(&s.AllowTestChanges, "allow-test-changes", false, "accept a patch that passes only with its own changes to the tests")
	f.BoolVar(&s.Inspect, "inspect", false, "have the patch inspected, and send faults back to the builder")
	f.StringVar(&s.InspectModel, "inspect-model", "", "inspect with this `MODEL` (default the builder's)")
	f.IntVar(&s.Rounds, "rounds", 0, fmt.Sprintf("let the builder try `N` times (default 1, or %d with --inspect)", settings.InspectedRounds))
	app.runFlags = f
}

// addRunFlags gives c those of a run's flags that are named, in that order.
func (app *cli) addRunFlags(c *cobra.Command, names string) {
	c.Flags().SortFlags = false
	for name := range strings.FieldsSeq(names) {
		c.Flags().AddFlag(app.runFlags.Lookup(name))
	}
}

// roleAnnotation marks a command that starts runs, and holds their role.
const roleAnnotation = "role"

// starts makes c start the job that describe returns.
func (app *cli) starts(c *cobra.Command, role artifacts.Role, flags string, describe func(args []string) (runner.Job, error)) *cobra.Command {
	c.Annotations = map[string]string{roleAnnotation: string(role)}
	app.addRunFlags(c, flags)
	app.answerIn(c, report.Formats...)
	c.RunE = func(c *cobra.Command, args []string) error {
		job, err := describe(args)
		if err != nil {
			return err
		}
		s, err := app.complete(c, &job)
		if err != nil {
			return err
		}
		return app.start(c.Context(), job, s)
	}
	return c
}

// complete adds the flags to the job, and returns the user's settings for it, which say how to show and await it.
func (app *cli) complete(c *cobra.Command, job *runner.Job) (s settings.Settings, err error) {
	app.role, app.flags.Artifacts = job.Role, app.path(app.flags.Artifacts)
	flags := app.flags.Given(c.Flags().Changed)
	if err := cmp.Or(refuseBlank(c.Flags()), flags.Validate()); err != nil {
		return s, err
	}
	job.Flags, job.Config = flags.Or(job.Flags), cmp.Or(app.path(app.config), job.Config)
	// A worker and each reply read it again, and would find a pipe empty.
	if info, err := os.Stat(job.Config); err == nil && job.Config != os.DevNull && (!info.Mode().IsRegular() || strings.HasPrefix(job.Config, "/dev/")) {
		return s, fmt.Errorf("--config %s is not a regular file; save the settings in one", job.Config)
	}
	config, err := settings.Load(app.Env, job.Config)
	if err != nil {
		return s, err
	}
	s = config.For(string(job.Role), flags)
	if c.Flags().Lookup("format") != nil {
		app.flags.Format = s.Format
	}
	return s, nil
}

func (app *cli) start(ctx context.Context, job runner.Job, s settings.Settings) (err error) {
	ctx, stop := interruptible(ctx)
	defer stop()
	if app.dryRun {
		preview, err := app.runner().Preview(ctx, job)
		if err != nil {
			return err
		}
		return printAs(app.System, s.Format, preview, preview.String())
	}

	progress := app.progress()
	announce := func(record *artifacts.Record) {
		progress.Show(artifacts.Event{Kind: artifacts.Phase, Text: "run " + record.ID})
	}
	var record *artifacts.Record
	if !s.Detach {
		record = app.runner().Do(ctx, job, announce, progress.Show)
	} else if record, err = app.runner().Detach(job); err == nil && record.ID != "" {
		announce(record)
		ctx, cancel := context.WithTimeout(ctx, s.Wait)
		defer cancel()
		record, err = runner.Follow(ctx, artifacts.Folder(record.Artifacts), progress.Show)
	}
	progress.Close()
	if err != nil {
		return err
	}
	return app.conclude(s.Format, record)
}

// workerCommand is the process that --wait leaves running.
func (app *cli) workerCommand() *cobra.Command {
	return &cobra.Command{
		Use:    runner.WorkerCommand,
		Hidden: true,
		RunE: func(c *cobra.Command, _ []string) error {
			ctx, stop := interruptible(c.Context())
			defer stop()
			return app.runner().Work(ctx, app.Stdin, app.Stdout)
		},
	}
}

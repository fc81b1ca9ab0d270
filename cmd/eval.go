package cmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/cmd/internal/eval"
	"seconder/runner"
)

func evalCommand(sys System) *cobra.Command {
	c := &cobra.Command{
		Use:     "eval",
		Short:   "Score models on this repository's own past bugs",
		Long:    "Have each model inspect commits whose lines a later fix changed, and count its findings at those lines.\nThe caps hold for all inspections together.",
		Example: "  seconder eval --dry-run\n  seconder eval --count 20 --model anthropic/claude-sonnet-4-5 --model openai/gpt-5 --max-cost 10",
	}
	count := c.Flags().Int("count", 10, "score on `N` past bugs")
	o := inspectorOptions(sys, c, "dry-run")
	c.Flags().Lookup("timeout").Usage = "end all inspections after this long (by default each has its own limit)"
	formatFlag(c, &o.flags.Format, "text", "json")

	c.RunE = func(c *cobra.Command, args []string) error {
		job := runner.Job{Role: artifacts.Inspector}
		if err := errors.Join(arguments(0, 0)(c, args), o.complete(&job, c.Flags())); err != nil {
			return o.fail(err)
		} else if *count < 0 {
			return o.fail(errors.New("--count must be 1 or more"))
		}
		result, err := o.evaluate(c.Context(), job, *count)
		if err != nil {
			return o.fail(err)
		}
		if err := printAs(sys, o.flags.Format, result, result.String()); err != nil || result.Error == "" {
			return err
		}
		return exit(noResult)
	}
	return c
}

func (o *runOptions) evaluate(ctx context.Context, job runner.Job, count int) (*eval.Result, error) {
	ctx, stop := interruptible(ctx)
	defer stop()
	if job.Flags.Timeout != nil {
		ctx, stop = context.WithTimeoutCause(ctx, o.flags.Timeout, fmt.Errorf("timed out after %s; allow more with --timeout", o.flags.Timeout))
		defer stop()
	}
	bugs, settings, err := o.runner.PastBugs(ctx, job, count)
	if err != nil {
		return nil, err
	}
	models, err := o.runner.Recipients(ctx, job, settings.Models)
	if err != nil && (!o.dryRun || len(settings.Models) > 0) { // The cases can be listed before a model is chosen.
		return nil, err
	}
	result := &eval.Result{DryRun: o.dryRun, Cases: bugs, Models: make([]eval.Score, len(models))}
	for i, model := range models {
		result.Models[i].Recipient = model
	}
	if !o.dryRun {
		progress := report.NewProgress(o.sys.Stderr, o.sys.Env)
		err := result.Measure(ctx, o.runner, job, settings, progress.Show)
		if progress.Close(); err != nil {
			result.Error = err.Error()
			o.sys.complain(result.Error)
		}
	}
	return result, nil
}

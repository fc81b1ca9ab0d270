package cmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"seconder/artifacts"
	"seconder/cmd/internal/eval"
	"seconder/runner"
)

func (app *cli) evalCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "eval",
		Short: "Score models on this repository's own past bugs",
		Long: "Have each model inspect commits whose lines a later fix changed, and count its findings at those lines.\n" +
			"The caps hold for all inspections together.",
		Example: "  seconder eval --dry-run\n  seconder eval --count 20 --model anthropic/claude-sonnet-4-5 --model openai/gpt-5 --max-cost 10",
		Args:    arguments(0, 0),

		Annotations: map[string]string{roleAnnotation: string(artifacts.Inspector)},
	}
	count := c.Flags().Int("count", 10, "score on `N` past bugs")
	app.addRunFlags(c, "model deep verify focus dry-run config max-cost max-steps silence")
	c.Flags().DurationVar(&app.flags.Timeout, "timeout", 0, "end all inspections after this long (by default each has its own limit)")
	app.answerIn(c, "text", "json")
	c.RunE = func(c *cobra.Command, _ []string) error {
		job := runner.Job{Role: artifacts.Inspector}
		if _, err := app.complete(c, &job); err != nil {
			return err
		} else if *count < 0 {
			return errors.New("--count must be 1 or more")
		}
		result, err := app.evaluate(c.Context(), job, *count)
		if err != nil {
			return err
		}
		if err := printAs(app.System, app.flags.Format, result, result.String()); err != nil || result.Error == "" {
			return err
		}
		return exit(noResult)
	}
	return c
}

func (app *cli) evaluate(ctx context.Context, job runner.Job, count int) (*eval.Result, error) {
	ctx, stop := interruptible(ctx)
	defer stop()
	if job.Flags.Timeout != nil {
		ctx, stop = context.WithTimeoutCause(ctx, app.flags.Timeout, fmt.Errorf("timed out after %s; allow more with --timeout", app.flags.Timeout))
		defer stop()
	}
	bugs, settings, err := app.runner().PastBugs(ctx, job, count)
	if err != nil {
		return nil, err
	}
	models, err := app.runner().Recipients(ctx, job, settings.Models)
	if err != nil && (!app.dryRun || len(settings.Models) > 0) { // The cases can be listed before a model is chosen.
		return nil, err
	}
	result := &eval.Result{DryRun: app.dryRun, Cases: bugs, Models: make([]eval.Score, len(models))}
	for i, model := range models {
		result.Models[i].Recipient = model
	}
	if !app.dryRun {
		progress := app.progress()
		err := result.Measure(ctx, app.runner(), job, settings, progress.Show)
		progress.Close()
		if err != nil {
			result.Error = err.Error()
			app.complain(result.Error)
		}
	}
	return result, nil
}

package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/runner"
)

func (app *cli) waitCommand() *cobra.Command {
	c := &cobra.Command{Use: "wait RUN", Short: "Follow a run to its end, and exit as it did", Args: arguments(1, 1)}
	app.answerIn(c, report.Formats...)
	patience := c.Flags().Duration("wait", 0, "exit 4 if the run has not ended after this long")
	return app.onRun(c, func(run artifacts.Folder, _ []string) error {
		ctx, stop := interruptible(c.Context())
		defer stop()
		if c.Flags().Changed("wait") {
			ctx, stop = context.WithTimeout(ctx, *patience)
			defer stop()
		}
		progress := app.progress()
		record, err := runner.Follow(ctx, run, progress.Show)
		progress.Close()
		if err != nil {
			return err
		}
		return app.conclude(app.flags.Format, record)
	})
}

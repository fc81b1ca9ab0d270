package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/runner"
)

func waitCommand(sys System) *cobra.Command {
	c := &cobra.Command{Use: "wait RUN", Short: "Follow a run to its end, and exit as it did"}
	var format string
	formatFlag(c, &format, report.Formats...)
	patience := c.Flags().Duration("wait", 0, "exit 4 if the run has not ended after this long")
	return onRun(sys, c, func(ctx context.Context, _ runner.Runner, folder artifacts.Folder) error {
		ctx, stop := interruptible(ctx)
		defer stop()
		if c.Flags().Changed("wait") {
			ctx, stop = context.WithTimeout(ctx, *patience)
			defer stop()
		}
		progress := report.NewProgress(sys.Stderr, sys.Env)
		record, err := runner.Follow(ctx, folder, progress.Show)
		progress.Close()
		if err != nil {
			record = runner.Failure("", err)
		}
		return conclude(sys, format, record)
	})
}

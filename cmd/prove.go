package cmd

import (
	"github.com/spf13/cobra"

	"seconder/runner"
)

func (app *cli) proveCommand() *cobra.Command {
	c := &cobra.Command{
		Use:     "prove RUN",
		Short:   "Prove a build's patch again, with no model",
		Long:    "Merge a build's patch into a copy of your files as they are now, and run its proof. The run's\nflags hold unless given again.",
		Example: "  seconder prove last --proof 'make test'",
		Args:    arguments(1, 1),
	}
	c.ValidArgsFunction = app.completeRun
	return app.starts(c, "", "artifacts config timeout wait allow-test-changes "+commandFlags, func(args []string) (runner.Job, error) {
		job, err := app.store().Reply(c.Context(), args[0], "")
		job.Prove = true
		return job, err
	})
}

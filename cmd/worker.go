package cmd

import (
	"github.com/spf13/cobra"

	"seconder/runner"
)

// workerCommand is the process that --wait leaves running.
func workerCommand(sys System) *cobra.Command {
	return &cobra.Command{
		Use:    runner.WorkerCommand,
		Hidden: true,
		RunE: func(c *cobra.Command, _ []string) error {
			ctx, stop := interruptible(c.Context())
			defer stop()
			return sys.runner().Work(ctx, sys.Stdin, sys.Stdout)
		},
	}
}

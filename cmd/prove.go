package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"seconder/runner"
)

func proveCommand(sys System) *cobra.Command {
	c := &cobra.Command{
		Use:     "prove RUN",
		Short:   "Prove a build's patch again, with no model",
		Long:    "Merge a build's patch into a copy of your files as they are now, and run its proof. The run's\nflags hold unless given again.",
		Example: "  seconder prove last --proof 'make test'",
		Args:    arguments(1, 1),
	}
	var store func() runner.Runner
	o := newRun(sys, "", c, func(ctx context.Context, args []string) (runner.Job, error) {
		job, err := store().Reply(ctx, args[0], "")
		job.Prove = true
		return job, err
	})
	// Of a run's flags it takes those that need no model.
	all := c.Flags()
	c.ResetFlags()
	for _, name := range []string{"format", "artifacts", "config", "timeout", "wait"} {
		c.Flags().AddFlag(all.Lookup(name))
	}
	o.proofFlags(c, "run `CMD` on the patch; the build fails if it does")
	o.testChangesFlag(c)
	store = storeFlag(sys, c)
	c.ValidArgsFunction = completeRun(store)
	return c
}

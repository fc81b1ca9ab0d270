package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"seconder/artifacts"
	"seconder/runner"
)

func inspectCommand(sys System) *cobra.Command {
	c := &cobra.Command{
		Use:     "inspect [PATH...]",
		Short:   "Inspect a change",
		Long:    "Inspect all that differs from HEAD: staged, unstaged and untracked files. PATHs narrow it.",
		Example: "  seconder inspect\n  seconder inspect --base main --plan plan.md",
		Args:    cobra.ArbitraryArgs,
	}
	base := c.Flags().String("base", "", "compare with the merge base of HEAD and `REF`")
	plan := c.Flags().String("plan", "", "hold the change to this `PLAN`")
	newRun(sys, artifacts.Inspector, c, func(_ context.Context, args []string) (job runner.Job, err error) {
		job = runner.Job{Role: artifacts.Inspector, Base: *base}
		for _, arg := range args {
			job.Paths = append(job.Paths, sys.path(arg))
		}
		if *plan != "" {
			job.Plan, err = sys.runner().ReadPlan(*plan, sys.Stdin)
		}
		return job, err
	})
	return c
}

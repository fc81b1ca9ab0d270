package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"seconder/artifacts"
	"seconder/runner"
)

func reviewCommand(sys System) *cobra.Command {
	c := &cobra.Command{
		Use:     "review PLAN",
		Short:   "Review a plan against the repository",
		Long:    "Review a plan against the repository as it is now. PLAN is a file anywhere, or - for stdin.",
		Example: "  seconder review plan.md --model PROVIDER/MODEL",
		Args:    arguments(1, 1),
	}
	newRun(sys, artifacts.Reviewer, c, func(_ context.Context, args []string) (runner.Job, error) {
		plan, err := sys.runner().ReadPlan(args[0], sys.Stdin)
		return runner.Job{Role: artifacts.Reviewer, Plan: plan}, err
	})
	return c
}

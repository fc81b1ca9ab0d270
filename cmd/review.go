package cmd

import (
	"github.com/spf13/cobra"

	"seconder/artifacts"
	"seconder/runner"
)

func (app *cli) reviewCommand() *cobra.Command {
	c := &cobra.Command{
		Use:     "review PLAN",
		Short:   "Review a plan against the repository",
		Long:    "Review a plan against the repository as it is now. PLAN is a file anywhere, or - for stdin.",
		Example: "  seconder review plan.md --model PROVIDER/MODEL",
		Args:    arguments(1, 1),
	}
	return app.starts(c, artifacts.Reviewer, flagsOf(artifacts.Reviewer), func(args []string) (runner.Job, error) {
		plan, err := app.runner().ReadPlan(args[0], app.Stdin)
		return runner.Job{Role: artifacts.Reviewer, Plan: plan}, err
	})
}

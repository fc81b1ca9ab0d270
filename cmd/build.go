package cmd

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"seconder/artifacts"
	"seconder/runner"
)

func (app *cli) buildCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "build PLAN",
		Short: "Build a change in a sandbox, and get a patch",
		Long: "Build a plan, a --task, or the fixes for an inspection, in a disposable checkout.\n" +
			"Your files stay as they are until you apply the patch.",
		Example: "  seconder build plan.md --proof 'go test ./...' --inspect\n  seconder build --task 'add a --quiet flag'\n  seconder build --fix last",
		Args:    arguments(0, 1),
	}
	task := c.Flags().String("task", "", "build this `TEXT` instead of a plan")
	fix := c.Flags().String("fix", "", "build the fixes for the open findings of the inspection `RUN`")
	approval := c.Flags().String("approval", "", "build only if `RUN` approved exactly this plan")
	for _, flag := range []string{"fix", "approval"} {
		_ = c.RegisterFlagCompletionFunc(flag, func(c *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return app.completeRun(c, nil, typed)
		})
	}
	return app.starts(c, artifacts.Builder, flagsOf(artifacts.Builder), func(args []string) (job runner.Job, err error) {
		job = runner.Job{Role: artifacts.Builder, Approval: *approval}
		switch {
		case *fix != "" && len(args) == 0 && *task == "" && *approval == "":
			job, err = app.runner().Fix(c.Context(), *fix)
		case *fix != "":
			err = usage(c, errors.New("--fix takes its task from the findings; leave out PLAN, --task and --approval"))
		case c.Flags().Changed("task") == (len(args) == 1):
			err = usage(c, errors.New("give either a PLAN or --task TEXT, or else --fix RUN"))
		case len(args) == 1:
			job.Plan, err = app.runner().ReadPlan(args[0], app.Stdin)
		default:
			job.Plan, err = runner.NewPlan("--task", strings.NewReader(*task))
		}
		return job, err
	})
}

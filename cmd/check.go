package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"seconder/artifacts"
	"seconder/runner"
	"seconder/runner/settings"
)

func (app *cli) checkCommand() *cobra.Command {
	c := &cobra.Command{
		Use:     "check [PLAN]",
		Short:   "Exit 0 only if exactly this plan, or this whole change, is approved",
		Example: "  seconder check plan.md\n  seconder check --staged\n  seconder check --base main --head topic",
		Args:    arguments(0, 1),
	}
	target := targetFlags(c)
	app.answerIn(c, "text", "json")
	configFlag(c, &app.config)
	app.storeFlag(c)
	c.RunE = func(c *cobra.Command, args []string) error {
		if err := refuseBlank(c.Flags()); err != nil {
			return err
		} else if len(args) > 0 && *target != (runner.Target{}) {
			return usage(c, errors.New("give a PLAN, or the flags that name a change, but not both"))
		}
		approval, err := app.approval(c.Context(), args, runner.Job{Role: artifacts.Inspector, Target: *target, Config: app.path(app.config)})
		if err != nil {
			return err
		}
		return printAs(app.System, app.flags.Format, approval, fmt.Sprintf("APPROVED by run %s, round %d\n", approval.Run, approval.Round))
	}
	return c
}

// approval finds that of the plan, if one is named, or else that of the job's change.
func (app *cli) approval(ctx context.Context, plans []string, job runner.Job) (runner.Approval, error) {
	if len(plans) > 0 {
		plan, err := app.runner().ReadPlan(plans[0], app.Stdin)
		if err != nil {
			return runner.Approval{}, cmp.Or(refuseRange(plans[0]), err)
		}
		return app.store().CheckPlan(ctx, runner.Job{Role: artifacts.Reviewer, Plan: plan, Config: job.Config})
	}
	config, err := settings.Load(app.Env, job.Config)
	if err != nil {
		return runner.Approval{}, err
	}
	return app.store().CheckChange(ctx, config, job)
}

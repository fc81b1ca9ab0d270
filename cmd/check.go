package cmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"seconder/runner"
	"seconder/runner/settings"
)

func checkCommand(sys System) *cobra.Command {
	c := &cobra.Command{
		Use:   "check [PLAN]",
		Short: "Exit 0 only if exactly this plan, or this whole change, is approved",
		Args:  arguments(0, 1),
	}
	var format, configFile string
	base := c.Flags().String("base", "", "the change is all since the merge base of HEAD and `REF`")
	formatFlag(c, &format, "text", "json")
	configFlag(c, &configFile)
	store := storeFlag(sys, c)

	find := func(ctx context.Context, args []string) (runner.Approval, error) {
		if c.Flags().Changed("base") && (*base == "" || len(args) > 0) {
			return runner.Approval{}, usage(c, errors.New("give a PLAN, or --base with a REF, or neither"))
		}
		if len(args) > 0 {
			plan, err := store().ReadPlan(args[0], sys.Stdin)
			if err != nil {
				return runner.Approval{}, err
			}
			return store().CheckPlan(ctx, plan)
		}
		config, err := settings.Load(sys.Env, sys.path(configFile))
		if err != nil {
			return runner.Approval{}, err
		}
		return store().CheckChange(ctx, config, *base)
	}
	c.RunE = func(c *cobra.Command, args []string) error {
		approval, err := find(c.Context(), args)
		if err != nil {
			return conclude(sys, format, runner.Failure("", err))
		}
		return printAs(sys, format, approval, fmt.Sprintf("APPROVED by run %s, round %d\n", approval.Run, approval.Round))
	}
	return c
}

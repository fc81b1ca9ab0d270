package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"seconder/runner"
	"seconder/runner/settings"
)

func checkCommand(sys System) *cobra.Command {
	c := &cobra.Command{
		Use:     "check [PLAN]",
		Short:   "Exit 0 only if exactly this plan, or this whole change, is approved",
		Example: "  seconder check plan.md\n  seconder check --staged\n  seconder check --base main --head topic",
		Args:    arguments(0, 1),
	}
	var format, configFile string
	target := targetFlags(c)
	formatFlag(c, &format, "text", "json")
	configFlag(c, &configFile)
	store := storeFlag(sys, c)

	find := func(ctx context.Context, args []string) (runner.Approval, error) {
		for name, value := range map[string]string{"base": target.Base, "head": target.Head, "commit": target.Commit} {
			if c.Flags().Changed(name) && value == "" {
				return runner.Approval{}, fmt.Errorf("--%s cannot be empty; give it a value, or leave it out", name)
			}
		}
		if len(args) > 0 && *target != (runner.Target{}) {
			return runner.Approval{}, usage(c, errors.New("give a PLAN, or the flags that name a change, but not both"))
		}
		if len(args) > 0 {
			plan, err := store().ReadPlan(args[0], sys.Stdin)
			if err != nil {
				return runner.Approval{}, cmp.Or(refuseRange(args[0]), err)
			}
			return store().CheckPlan(ctx, plan)
		}
		config, err := settings.Load(sys.Env, sys.path(configFile))
		if err != nil {
			return runner.Approval{}, err
		}
		return store().CheckChange(ctx, config, *target)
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

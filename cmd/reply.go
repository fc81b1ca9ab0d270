package cmd

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"seconder/artifacts"
	"seconder/runner"
)

func replyCommand(sys System) *cobra.Command {
	c := &cobra.Command{
		Use:   "reply RUN TEXT",
		Short: "Add a round to a run, on your files as they are now",
		Long: "Go on with a run's conversation, on a fresh snapshot. TEXT may be - for stdin. The run's flags\n" +
			"hold unless given again, and a plan file is read again.",
		Example: "  seconder reply last 'F1 is fixed; F2 is intended, see the comment'",
		Args:    arguments(2, 2),
	}
	plan := c.Flags().String("plan", "", "use this `PLAN` from now on")
	var store func() runner.Runner
	newRun(sys, "", c, func(ctx context.Context, args []string) (runner.Job, error) {
		text := sys.Stdin
		if args[1] != "-" {
			text = strings.NewReader(args[1])
		}
		message, err := runner.NewPlan("TEXT", text)
		if err != nil {
			return runner.Job{}, err
		}
		job, err := store().Reply(ctx, args[0], message.Text())
		for _, flag := range foreignFlags(job.Role) {
			if err == nil && c.Flags().Changed(flag) {
				err = fmt.Errorf("--%s does not apply to the %s of run %s; leave it out", flag, job.Role, job.Reply.ID())
			}
		}
		if err == nil && *plan != "" {
			job.Plan, err = sys.runner().ReadPlan(*plan, sys.Stdin)
		}
		return job, err
	}).buildFlags(c)
	store = storeFlag(sys, c)
	c.ValidArgsFunction = completeRun(store)
	return c
}

// foreignFlags are those flags of reply that mean nothing to a role.
func foreignFlags(role artifacts.Role) []string {
	const build, commands, verify = "allow-test-changes inspect inspect-model rounds ", "setup proof network containment ", "verify max-reproductions "
	return strings.Fields(map[artifacts.Role]string{
		artifacts.Reviewer: build + commands + verify, artifacts.Inspector: build, artifacts.Builder: verify + "deep",
	}[role])
}

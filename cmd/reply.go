package cmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"seconder/runner"
)

func (app *cli) replyCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "reply RUN TEXT",
		Short: "Add a round to a run, on your files as they are now",
		Long: "Go on with a run's conversation, on a fresh snapshot. TEXT may be - for stdin. The run's flags\n" +
			"hold unless given again, and a plan file is read again.",
		Example: "  seconder reply last 'F1 is fixed; F2 is intended, see the comment'",
		Args:    arguments(2, 2),
	}
	plan := c.Flags().String("plan", "", "use this `PLAN` from now on")
	c.ValidArgsFunction = app.completeRun
	return app.starts(c, "", flagsOf(""), func(args []string) (runner.Job, error) {
		text := app.Stdin
		if args[1] != "-" {
			text = strings.NewReader(args[1])
		}
		message, err := runner.NewPlan("TEXT", text)
		if err != nil {
			return runner.Job{}, err
		}
		job, err := app.store().Reply(c.Context(), args[0], message.Text())
		own := strings.Fields(flagsOf(job.Role))
		for flag := range strings.FieldsSeq(builderFlags + commandFlags + verifyFlags) {
			if err == nil && c.Flags().Changed(flag) && !slices.Contains(own, flag) {
				err = fmt.Errorf("--%s does not apply to the %s of run %s; leave it out", flag, job.Role, job.Reply.ID())
			}
		}
		if err == nil && *plan != "" {
			job.Plan, err = app.runner().ReadPlan(*plan, app.Stdin)
		}
		return job, err
	})
}

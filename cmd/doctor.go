package cmd

import (
	"errors"

	"github.com/spf13/cobra"

	"seconder/cmd/internal/doctor"
	"seconder/runner/settings"
)

func (app *cli) doctorCommand() *cobra.Command {
	o, format := doctor.Options{Self: app.Self, Env: app.Env}, ""
	var flags settings.Settings
	c := &cobra.Command{
		Use:   "doctor",
		Short: "Check the set-up, and test the promises on this machine",
		Long: "Check git, OpenCode, ripgrep, your config, your model and the sandbox. Then have a scripted model try to\n" +
			"break each promise, on files and listeners made for the purpose. Your model is never called.\n" +
			"The exit status is 1 if anything is missing, broken or not tested.",
		Args: arguments(0, 0),
		RunE: func(c *cobra.Command, _ []string) error {
			ctx, stop := interruptible(c.Context())
			defer stop()
			o.Config, o.Flags = app.path(o.Config), flags.Given(c.Flags().Changed)
			result := doctor.Examine(ctx, o)
			if ctx.Err() != nil {
				return errors.New("interrupted; start it again")
			}
			if err := printAs(app.System, format, result, result.String()); err != nil || result.OK {
				return err
			}
			return exit(1)
		},
	}
	c.Flags().StringArrayVarP(&flags.Models, "model", "m", nil, "check this `PROVIDER/MODEL[#variant]` in place of the configured ones")
	configFlag(c, &o.Config)
	choiceFlag(c, &flags.Containment, "containment", "test the sandbox at this `LEVEL`, by default a build's", "full", "reduced", "none")
	formatFlag(c, &format, "text", "json")
	return c
}

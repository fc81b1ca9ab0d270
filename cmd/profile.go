package cmd

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"seconder/artifacts"
	"seconder/runner"
	"seconder/runner/settings"
)

func (app *cli) profileCommand() *cobra.Command {
	c := &cobra.Command{
		Use:       "profile ROLE",
		Short:     "Print the OpenCode profile of reviewer, inspector or builder",
		Long:      "Print the OpenCode profile of a role. A run's own differs only in the agent's name and the shell's path.",
		Args:      arguments(1, 1),
		ValidArgs: []string{string(artifacts.Reviewer), string(artifacts.Inspector), string(artifacts.Builder)},
	}
	configFlag(c, &app.config)
	c.RunE = func(c *cobra.Command, args []string) error {
		if !slices.Contains(c.ValidArgs, args[0]) {
			return fmt.Errorf("no role %q; choose reviewer, inspector or builder", args[0])
		}
		config, err := settings.Load(app.Env, app.path(app.config))
		if err != nil {
			return err
		}
		profile, err := runner.Profile(artifacts.Role(args[0]), "seconder-RUN", "/RUN/bash", config.Policy.Run.EnvExempt)
		if err == nil {
			_, err = app.Stdout.Write(profile)
		}
		return err
	}
	return c
}

package cmd

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"seconder/artifacts"
	"seconder/runner"
	"seconder/runner/settings"
)

func profileCommand(sys System) *cobra.Command {
	c := &cobra.Command{
		Use:       "profile ROLE",
		Short:     "Print the OpenCode profile of reviewer, inspector or builder",
		Long:      "Print the OpenCode profile of a role. A run's own differs only in the agent's name and the shell's path.",
		Args:      arguments(1, 1),
		ValidArgs: []string{string(artifacts.Reviewer), string(artifacts.Inspector), string(artifacts.Builder)},
	}
	var configFile string
	configFlag(c, &configFile)
	c.RunE = func(c *cobra.Command, args []string) error {
		if !slices.Contains(c.ValidArgs, args[0]) {
			return fmt.Errorf("no role %q; choose reviewer, inspector or builder", args[0])
		}
		config, err := settings.Load(sys.Env, sys.path(configFile))
		if err != nil {
			return err
		}
		profile, err := runner.Profile(artifacts.Role(args[0]), "seconder-RUN", "/RUN/bash", config.Policy.Run.EnvExempt)
		if err == nil {
			_, err = sys.Stdout.Write(profile)
		}
		return err
	}
	return c
}

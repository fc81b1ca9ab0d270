package cmd

import "github.com/spf13/cobra"

func uninstallCommand(sys System) *cobra.Command {
	var options hostOptions
	return options.bind(&cobra.Command{
		Use:   "uninstall claude|codex|opencode|pi",
		Short: "Take the gate and the skill, or just one, out of a coding agent",
		RunE: func(_ *cobra.Command, args []string) error {
			target, err := options.target(sys, args[0])
			if err != nil {
				return err
			}
			if !options.gate && !options.skill {
				options.gate, options.skill = true, true
			}
			return options.change(sys, target.RemoveGate, target.RemoveSkill)
		},
	})
}

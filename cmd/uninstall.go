package cmd

import (
	"github.com/spf13/cobra"

	"seconder/gate/hook/install"
)

func uninstallCommand(sys System) *cobra.Command {
	var options hostOptions
	return options.bind(&cobra.Command{
		Use:   "uninstall claude|codex|opencode|pi|git",
		Short: "Take the gate and the skill, or just one, out of a coding agent, or the hooks out of git",
		RunE: func(c *cobra.Command, args []string) error {
			if args[0] == "git" {
				if len(options.hooks) == 0 {
					options.hooks = install.GitHooks
				}
				return options.changeGit(c.Context(), sys, install.RemoveGitHook)
			}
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

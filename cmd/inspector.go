package cmd

import (
	"github.com/spf13/cobra"

	"seconder/artifacts"
)

// inspectorOptions gives a command that starts inspections by itself those flags of inspect that say how, and any more that it names.
func inspectorOptions(sys System, c *cobra.Command, more ...string) *runOptions {
	inspect := &cobra.Command{}
	o := newRun(sys, artifacts.Inspector, inspect, nil)
	for _, name := range append(more, "model", "deep", "verify", "focus", "config", "timeout", "silence", "max-steps", "max-cost") {
		c.Flags().AddFlag(inspect.Flags().Lookup(name))
	}
	c.SetFlagErrorFunc(inspect.FlagErrorFunc())
	return o
}

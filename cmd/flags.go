package cmd

import (
	"fmt"

	"github.com/spf13/cobra"
)

func formatFlag(c *cobra.Command, format *string, formats ...string) {
	choiceFlag(c, format, "format", "the `FORMAT` of the result", formats...)
}

func configFlag(c *cobra.Command, file *string) {
	c.Flags().StringVar(file, "config", "", "read the settings in `FILE` in place of your own")
}

// arguments accepts from least to most arguments.
func arguments(least, most int) cobra.PositionalArgs {
	return func(c *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usage(c, fmt.Errorf("%s needs more arguments", c.Name()))
		case len(args) > most:
			return usage(c, fmt.Errorf("%s does not take the argument %q", c.Name(), args[most]))
		}
		return nil
	}
}

// usage adds to an error how the command is called.
func usage(c *cobra.Command, err error) error {
	return fmt.Errorf("%w\nusage: %s; see %s --help", err, c.UseLine(), c.CommandPath())
}

package cmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"seconder/gate/rules"
)

// choiceFlag adds a flag that takes one of a few words.
func choiceFlag[T ~string](c *cobra.Command, value *T, name, usage string, choices ...T) {
	words := wordsOf(choices)
	c.Flags().Func(name, usage+": "+strings.Join(words, ", "), func(word string) error {
		if *value = T(word); !slices.Contains(words, word) {
			return errors.New("choose one of " + strings.Join(words, ", "))
		}
		return nil
	})
	cobra.CheckErr(c.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

func wordsOf[T ~string](choices []T) (words []string) {
	for _, choice := range choices {
		words = append(words, string(choice))
	}
	return words
}

func roleFlag(c *cobra.Command, role *rules.Role, usage string) {
	choiceFlag(c, role, "role", usage, rules.General, rules.Builder, rules.Reviewer, rules.Strict)
}

func formatFlag(c *cobra.Command, format *string, formats ...string) {
	choiceFlag(c, format, "format", "the `FORMAT` of the result", formats...)
}

// configFlag refuses an empty name, or an unset "$POLICY" would silently stand for the user's own.
func configFlag(c *cobra.Command, file *string) {
	c.Flags().Func("config", "read the settings in `FILE` in place of your own", func(name string) error {
		if *file = name; name == "" {
			return errors.New("name a file")
		}
		return nil
	})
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

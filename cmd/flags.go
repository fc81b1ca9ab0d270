package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/gate/rules"
	"seconder/runner"
)

// choiceFlag adds a flag that takes one of a few words.
func choiceFlag[T ~string](c *cobra.Command, value *T, name, usage string, choices ...T) {
	words := wordsOf(choices)
	c.Flags().Func(name, usage+": "+strings.Join(words, ", "), func(word string) error {
		*value = T(word)
		if !slices.Contains(words, word) {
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

// answerIn adds a --format in which c also reports its failures, as a Record.
func (app *cli) answerIn(c *cobra.Command, formats ...string) {
	formatFlag(c, &app.flags.Format, formats...)
	c.SetFlagErrorFunc(func(c *cobra.Command, err error) error {
		// The parser may have stopped before it got to --format.
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		flags.ParseErrorsAllowlist.UnknownFlags = true
		flags.SetOutput(io.Discard)
		flags.StringVar(&app.flags.Format, "format", "", "")
		_ = flags.Parse(app.Args)
		if !slices.Contains(formats, app.flags.Format) {
			app.flags.Format = ""
		}
		return flagError(c, err)
	})
}

// flagError says what to type where the parser would name a Go function, or take a text for flags.
func flagError(c *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		flag := invalid.GetFlag()
		forms := map[string]string{"duration": "a time such as 90s or 15m", "int": "a whole number", "float64": "a number such as 0.50"}
		if form := forms[flag.Value.Type()]; form != "" {
			err = fmt.Errorf("--%s must be %s, not %q", flag.Name, form, invalid.GetValue())
		}
	} else if strings.Contains(err.Error(), "shorthand") {
		err = fmt.Errorf("%w; put -- before an argument that starts with a dash", err)
	}
	return usage(c, err)
}

// configFlag refuses an empty name, or an unset "$POLICY" would silently stand for the user's own.
func configFlag(c *cobra.Command, file *string) {
	c.Flags().Func("config", "read the settings in `FILE` in place of your own", func(name string) error {
		*file = name
		if name == "" {
			return errors.New("name a file")
		}
		return nil
	})
}

// refuseBlank keeps an unset variable from passing for a value: --proof "$UNSET" would prove nothing.
func refuseBlank(given *pflag.FlagSet) (err error) {
	given.Visit(func(f *pflag.Flag) {
		value := strings.TrimSpace(f.Value.String())
		text := f.Value.Type() == "string"
		if text && value == "" && f.Name != "focus" || !text && (value == "0" || value == "0s") && f.Name != "wait" {
			err = fmt.Errorf("--%s cannot be %s; give it a value, or leave it out", f.Name, cmp.Or(value, "empty"))
		}
	})
	return err
}

// storeFlag lets a command work on the runs under another folder, such as one that a CI job left.
func (app *cli) storeFlag(c *cobra.Command) {
	c.Flags().StringVar(&app.flags.Artifacts, "artifacts", "", "look for runs under `DIR` alone")
}

// store is the Runner that looks for runs where --artifacts says.
func (app *cli) store() runner.Runner {
	r := app.runner()
	if app.flags.Artifacts != "" {
		r.Store, r.Given = artifacts.Store(app.path(app.flags.Artifacts)), true
	}
	return r
}

// onRun makes c a command whose first argument names a stored run.
func (app *cli) onRun(c *cobra.Command, do func(run artifacts.Folder, rest []string) error) *cobra.Command {
	app.storeFlag(c)
	c.ValidArgsFunction = app.completeRun
	c.RunE = func(c *cobra.Command, args []string) error {
		run, err := app.store().Find(c.Context(), args[0])
		if err != nil {
			return err
		}
		return do(run, args[1:])
	}
	return c
}

// completeRun offers the ids of the repository's runs for the first argument.
func (app *cli) completeRun(c *cobra.Command, args []string, typed string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	if len(args) > 0 {
		return nil, directive
	}
	names = append(names, cobra.CompletionWithDesc("last", "the newest run"))
	runs, _ := app.store().List(c.Context(), false)
	for _, run := range runs {
		names = append(names, cobra.CompletionWithDesc(run.ID, report.Plain(string(run.Role)+": "+run.Title)))
	}
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) }), directive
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

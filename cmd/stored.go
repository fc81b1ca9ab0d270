package cmd

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/runner"
)

// storeFlag lets a command work on the runs under another folder, such as one that a CI job left.
func storeFlag(sys System, c *cobra.Command) func() runner.Runner {
	if c.Flags().Lookup("artifacts") == nil {
		c.Flags().String("artifacts", "", "look for runs under `DIR` alone")
	}
	return func() runner.Runner {
		r := sys.runner()
		if dir, _ := c.Flags().GetString("artifacts"); dir != "" {
			r.Store, r.Given = artifacts.Store(sys.path(dir)), true
		}
		return r
	}
}

// onRun makes c a command whose one argument names a stored run.
func onRun(sys System, c *cobra.Command, do func(context.Context, runner.Runner, artifacts.Folder) error) *cobra.Command {
	store := storeFlag(sys, c)
	c.Args, c.ValidArgsFunction = arguments(1, 1), completeRun(store)
	c.RunE = func(c *cobra.Command, args []string) error {
		folder, err := store().Find(c.Context(), args[0])
		if err != nil {
			format, _ := c.Flags().GetString("format")
			return conclude(sys, format, runner.Failure("", err))
		}
		return do(c.Context(), store(), folder)
	}
	return c
}

// completeRun offers the ids of the repository's runs for the first argument.
func completeRun(store func() runner.Runner) cobra.CompletionFunc {
	return func(c *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
		if len(args) > 0 {
			return nil, directive
		}
		var names []cobra.Completion
		if strings.HasPrefix("last", typed) {
			names = append(names, cobra.CompletionWithDesc("last", "the newest run"))
		}
		runs, _ := store().List(c.Context(), false)
		for _, run := range runs {
			if strings.HasPrefix(run.ID, typed) {
				names = append(names, cobra.CompletionWithDesc(run.ID, report.Plain(string(run.Role)+": "+run.Title)))
			}
		}
		return names, directive
	}
}

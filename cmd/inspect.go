package cmd

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"seconder/artifacts"
	"seconder/runner"
)

func (app *cli) inspectCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "inspect [PATH...]",
		Short: "Inspect a change",
		Long: "Inspect all that differs from HEAD: staged, unstaged and untracked files. Flags name the index, a commit or a branch instead.\n" +
			"PATHs narrow the change, and ':!PATH' leaves one out.",
		Example: "  seconder inspect\n  seconder inspect --staged\n  seconder inspect --commit HEAD\n" +
			"  seconder inspect --base main --plan plan.md\n  seconder inspect --proof 'make test' --verify",
		Args: cobra.ArbitraryArgs,
	}
	target := targetFlags(c)
	plan := c.Flags().String("plan", "", "hold the change to this `PLAN`")
	return app.starts(c, artifacts.Inspector, flagsOf(artifacts.Inspector), func(args []string) (job runner.Job, err error) {
		job = runner.Job{Role: artifacts.Inspector, Target: *target}
		for _, arg := range args {
			path, err := app.inspectedPath(arg)
			if err != nil {
				return job, err
			}
			job.Paths = append(job.Paths, path)
		}
		if *plan != "" {
			job.Plan, err = app.runner().ReadPlan(*plan, app.Stdin)
		}
		return job, err
	})
}

// targetFlags adds the flags that say which change is meant.
func targetFlags(c *cobra.Command) *runner.Target {
	var target runner.Target
	f := c.Flags()
	f.BoolVar(&target.Staged, "staged", false, "the change is what is staged, whatever the files hold")
	f.StringVar(&target.Commit, "commit", "", "the change is the commit `REV`, against its first parent")
	f.StringVar(&target.Base, "base", "", "the change begins at the merge base with `REF`")
	f.StringVar(&target.Head, "head", "", "with --base: it ends at `REV`, which need not be checked out")
	return &target
}

// inspectedPath reads an argument as an entry of Job.Paths. It refuses what git would take for more than a path.
func (app *cli) inspectedPath(arg string) (string, error) {
	if _, err := os.Lstat(app.path(arg)); err == nil {
		return app.path(arg), nil
	}
	for _, prefix := range []string{":!", ":^", ":(exclude)"} {
		if path, ok := strings.CutPrefix(arg, prefix); ok && path != "" && !strings.ContainsAny(path, "*?[") {
			return runner.Except + app.path(path), nil
		}
	}
	if strings.HasPrefix(arg, ":") {
		return "", fmt.Errorf("%q is a pathspec that inspect does not take; name files and folders, leave one out with ':!PATH', "+
			"or put patterns under ignore in [run]", arg)
	}
	return app.path(arg), refuseRange(arg)
}

// refuseRange names the flags to use in place of an argument such as main...topic.
func refuseRange(arg string) error {
	from, to, isRange := strings.Cut(arg, "..")
	if to = strings.TrimPrefix(to, "."); !isRange || strings.HasPrefix(to, "/") || strings.HasPrefix(arg, "./") {
		return nil
	}
	return fmt.Errorf("%q is not a file; for a range of commits, use --base %s --head %s", arg, cmp.Or(from, "HEAD"), cmp.Or(to, "HEAD"))
}

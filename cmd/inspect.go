package cmd

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"seconder/artifacts"
	"seconder/runner"
)

func inspectCommand(sys System) *cobra.Command {
	c := &cobra.Command{
		Use:   "inspect [PATH...]",
		Short: "Inspect a change",
		Long: "Inspect all that differs from HEAD: staged, unstaged and untracked files. Flags name the index, a commit or a branch instead.\n" +
			"PATHs narrow the change, and ':!PATH' leaves one out.",
		Example: "  seconder inspect\n  seconder inspect --staged\n  seconder inspect --commit HEAD\n  seconder inspect --base main --plan plan.md\n  seconder inspect --proof 'make test' --verify",
		Args:    cobra.ArbitraryArgs,
	}
	target := targetFlags(c)
	plan := c.Flags().String("plan", "", "hold the change to this `PLAN`")
	newRun(sys, artifacts.Inspector, c, func(_ context.Context, args []string) (job runner.Job, err error) {
		job = runner.Job{Role: artifacts.Inspector, Target: *target}
		for _, arg := range args {
			path, err := inspectedPath(sys, arg)
			if err != nil {
				return job, err
			}
			job.Paths = append(job.Paths, path)
		}
		if *plan != "" {
			job.Plan, err = sys.runner().ReadPlan(*plan, sys.Stdin)
		}
		return job, err
	}).proofFlags(c, "run `CMD` on the change first; it is not approved if that fails")
	return c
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
func inspectedPath(sys System, arg string) (string, error) {
	if _, err := os.Lstat(sys.path(arg)); err == nil {
		return sys.path(arg), nil
	}
	for _, prefix := range []string{":!", ":^", ":(exclude)"} {
		if path, ok := strings.CutPrefix(arg, prefix); ok && path != "" && !strings.ContainsAny(path, "*?[") {
			return runner.Except + sys.path(path), nil
		}
	}
	if strings.HasPrefix(arg, ":") {
		return "", fmt.Errorf("%q is a pathspec that inspect does not take; name files and folders, leave one out with ':!PATH', "+
			"or put patterns under ignore in [run]", arg)
	}
	return sys.path(arg), refuseRange(arg)
}

// refuseRange names the flags to use in place of an argument such as main...topic.
func refuseRange(arg string) error {
	from, to, isRange := strings.Cut(arg, "..")
	if to = strings.TrimPrefix(to, "."); !isRange || strings.HasPrefix(to, "/") || strings.HasPrefix(arg, "./") {
		return nil
	}
	return fmt.Errorf("%q is not a file; for a range of commits, use --base %s --head %s", arg, cmp.Or(from, "HEAD"), cmp.Or(to, "HEAD"))
}

package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/runner"
	"seconder/runner/settings"
)

func hookCommand(sys System) *cobra.Command {
	c := &cobra.Command{
		Use:   "hook pre-commit|pre-push REMOTE [URL]",
		Short: "Do a git hook's work: pass what is approved, and inspect what is not",
		Long:  "This is what the hooks of seconder install git run. For pre-push, give it the arguments and the stdin that git gives the hook.",
		Args:  arguments(1, 3),
	}
	o := inspectorOptions(sys, c, "fail-on")
	c.RunE = func(c *cobra.Command, args []string) error {
		job := runner.Job{Role: artifacts.Inspector}
		if err := o.complete(&job, c.Flags()); err != nil {
			return err
		}
		ctx, stop := interruptible(c.Context())
		defer stop()
		switch {
		case args[0] == "pre-commit" && len(args) == 1:
			job.Staged = true
			return o.admit(ctx, job, "this commit")
		case args[0] == "pre-push" && len(args) > 1:
			return o.admitPush(ctx, job, args[1])
		}
		return usage(c, errors.New("name pre-commit, or pre-push and the remote"))
	}
	return c
}

// admitPush stops at the first ref that does not pass, since git then pushes none.
func (o *runOptions) admitPush(ctx context.Context, job runner.Job, remote string) error {
	input, err := io.ReadAll(o.sys.Stdin)
	if len(input) == 0 {
		o.sys.complain("no ref is pushed, according to stdin")
	}
	for line := range strings.Lines(string(input)) {
		words := strings.Fields(line)
		n := len(words) // The local ref comes as it was typed, so it may hold blanks.
		if n < 4 {
			return fmt.Errorf("%.100q is not what git writes to a pre-push hook; pass its stdin on unchanged", line)
		}
		ref := words[n-2]
		target, err := o.runner.Pushed(ctx, runner.Push{Remote: remote, LocalRef: words[0], LocalID: words[n-3], RemoteID: words[n-1]})
		if err != nil {
			return err
		} else if target == nil {
			o.sys.complain(ref + " passes: it adds no commit to the remote")
			continue
		}
		job.Target = *target
		if err := o.admit(ctx, job, ref); err != nil {
			return err
		}
	}
	return err
}

// admit returns nil if a change may pass, and has it inspected if it has no approval yet.
func (o *runOptions) admit(ctx context.Context, job runner.Job, what string) error {
	config, err := settings.Load(o.sys.Env, job.Config)
	if err != nil {
		return err
	}
	if approval, err := o.runner.CheckChange(ctx, config, job.Target); err == nil {
		o.sys.complain(fmt.Sprintf("%s passes: APPROVED by run %s", what, approval.Run))
		return nil
	} else if !errors.Is(err, runner.ErrNoApproval) {
		return err
	}
	progress := report.NewProgress(o.sys.Stderr, o.sys.Env)
	record := o.runner.Do(ctx, job, func(*artifacts.Record) {}, progress.Show)
	switch progress.Close(); {
	case record.Empty:
		o.sys.complain(what + " passes: it changes no file")
	case record.Status == artifacts.Finished && record.Coverage.NothingToShow() && !record.Barred() && !record.Proof.Failed():
		o.sys.complain(what + " passes uninspected: none of its files can be shown to a model")
	default:
		if err := conclude(o.sys, "text", record); !errors.Is(err, exit(0)) {
			o.sys.complain(what + " is not approved; deal with the above and try again, or skip the hooks with --no-verify")
			return err
		}
	}
	return nil
}

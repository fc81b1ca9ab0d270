package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"seconder/artifacts"
	"seconder/runner"
)

func (app *cli) hookCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "hook pre-commit|pre-push REMOTE [URL]",
		Short: "Do a git hook's work: pass what is approved, and inspect what is not",
		Long:  "This is what the hooks of seconder install git run. For pre-push, give it the arguments and the stdin that git gives the hook.",
		Args:  arguments(1, 3),
	}
	app.addRunFlags(c, "model deep verify focus fail-on config max-cost max-steps timeout silence")
	c.RunE = func(c *cobra.Command, args []string) error {
		job := runner.Job{Role: artifacts.Inspector}
		if _, err := app.complete(c, &job); err != nil {
			return err
		}
		ctx, stop := interruptible(c.Context())
		defer stop()
		switch {
		case args[0] == "pre-commit" && len(args) == 1:
			job.Staged = true
			return app.admit(ctx, job, "this commit")
		case args[0] == "pre-push" && len(args) > 1:
			return app.admitPush(ctx, job, args[1])
		}
		return usage(c, errors.New("name pre-commit, or pre-push and the remote"))
	}
	return c
}

// admitPush stops at the first ref that does not pass, since git then pushes none.
func (app *cli) admitPush(ctx context.Context, job runner.Job, remote string) error {
	input, err := io.ReadAll(app.Stdin)
	if len(input) == 0 {
		app.complain("no ref is pushed, according to stdin")
	}
	for line := range strings.Lines(string(input)) {
		words := strings.Fields(line)
		n := len(words) // The local ref comes as it was typed, so it may hold blanks.
		if n < 4 {
			return fmt.Errorf("%.100q is not what git writes to a pre-push hook; pass its stdin on unchanged", line)
		}
		ref := words[n-2]
		target, err := app.runner().Pushed(ctx, runner.Push{Remote: remote, LocalRef: words[0], LocalID: words[n-3], RemoteID: words[n-1]})
		if err != nil {
			return err
		} else if target == nil {
			app.complain(ref + " passes: it adds no commit to the remote")
			continue
		}
		job.Target = *target
		if err := app.admit(ctx, job, ref); err != nil {
			return err
		}
	}
	return err
}

// admit returns nil if a change may pass, and has it inspected if it has no approval yet.
func (app *cli) admit(ctx context.Context, job runner.Job, what string) error {
	if approval, err := app.approval(ctx, nil, job); err == nil {
		app.complain(fmt.Sprintf("%s passes: APPROVED by run %s", what, approval.Run))
		return nil
	} else if !errors.Is(err, runner.ErrNoApproval) {
		return err
	}
	progress := app.progress()
	record := app.runner().Do(ctx, job, func(*artifacts.Record) {}, progress.Show)
	progress.Close()
	switch {
	case record.Empty:
		app.complain(what + " passes: it changes no file")
	case record.Status == artifacts.Finished && record.Coverage.NothingToShow() && !record.Barred() && !record.Proof.Failed():
		app.complain(what + " passes uninspected: none of its files can be shown to a model")
	default:
		if status := app.conclude("text", record); status != 0 {
			app.complain(what + " is not approved; deal with the above and try again, or skip the hooks with --no-verify")
			return status
		}
	}
	return nil
}

package cmd

import (
	"fmt"
	"math"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/runner"
)

func (app *cli) applyCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "apply RUN [PATH...]",
		Short: "Merge a build's patch into your files",
		Long: "Merge a build's patch three-way into your files as they are now, or only what it does to some files\n" +
			"and folders. Nothing is staged, stashed or committed. On a conflict or Ctrl-C nothing changes.",
		Args: arguments(1, math.MaxInt),
	}
	var how runner.Merge
	c.Flags().BoolVar(&how.Conflicts, "conflicts", false, "on a conflict, write markers into the files")
	c.Flags().BoolVar(&how.Undo, "undo", false, "take the patch back")
	c.Flags().BoolVar(&how.Force, "force", false, "apply it even if the run failed or was a violation")
	c.Flags().StringVarP(&how.Model, "model", "m", "", "apply the patch of this `MODEL`, not the chosen one")
	c.MarkFlagsMutuallyExclusive("conflicts", "undo")
	app.onRun(c, func(run artifacts.Folder, paths []string) error {
		for _, name := range paths {
			how.Paths = append(how.Paths, app.path(name))
		}
		// Unlike in a run, a second Ctrl-C does not end the program: it is putting the files back.
		ctx, stop := signal.NotifyContext(c.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		done, err := app.store().Apply(ctx, run, how)
		_ = app.print(appliedText(run.ID(), how, done, err)) // The exit status speaks of the files.
		switch {
		case err != nil && ctx.Err() != nil:
			app.complain(err.Error())
			return exit(noResult)
		case err == nil && !how.Undo && done.Record.Exit() != 0:
			app.complain(fmt.Sprintf("this patch did not pass (%s); seconder show %s says why", done.Record.Headline(), run.ID()))
		}
		return err
	})
	c.ValidArgsFunction = func(c *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return app.completeRun(c, args, typed)
	}
	return c
}

func appliedText(id string, how runner.Merge, done runner.Applied, err error) (text string) {
	files := done.Repository + ":\n  " + strings.Join(report.FileLines(done.Files), "\n  ")
	switch {
	case len(done.Files) > 0 && how.Undo:
		return fmt.Sprintf("Took run %s back from %s\n", id, files)
	case len(done.Files) > 0:
		text = fmt.Sprintf("Applied run %s to %s\nTo take it back: seconder apply %[1]s --undo\n", id, files)
	case err == nil:
		text = "Your files needed no change.\n"
	}
	if err == nil && !how.Undo && !done.Whole {
		text += "That is only part of the patch, and untested by itself. For the rest: seconder apply " + id + "\n"
	}
	return text
}

package cmd

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/runner"
)

func applyCommand(sys System) *cobra.Command {
	c := &cobra.Command{
		Use:   "apply RUN",
		Short: "Merge a build's patch into your files",
		Long:  "Merge a build's patch three-way into your files as they are now. Nothing is staged, stashed or\ncommitted. On a conflict nothing changes.",
	}
	var how runner.Merge
	c.Flags().BoolVar(&how.Conflicts, "conflicts", false, "on a conflict, write markers into the files")
	c.Flags().BoolVar(&how.Undo, "undo", false, "take the patch back")
	c.Flags().BoolVar(&how.Force, "force", false, "apply it even if the run failed or was a violation")
	c.MarkFlagsMutuallyExclusive("conflicts", "undo")
	return onRun(sys, c, func(ctx context.Context, r runner.Runner, folder artifacts.Folder) error {
		done, err := r.Apply(ctx, folder, how)
		files := done.Repository + ":\n  " + strings.Join(done.Paths, "\n  ")
		switch {
		case len(done.Paths) > 0 && how.Undo:
			fmt.Fprint(sys.Stdout, report.Plain(fmt.Sprintf("Took run %s back from %s\n", folder.ID(), files)))
		case len(done.Paths) > 0:
			fmt.Fprint(sys.Stdout, report.Plain(fmt.Sprintf("Applied run %s to %s\nTo take it back: seconder apply %[1]s --undo\n", folder.ID(), files)))
		case err == nil:
			fmt.Fprintln(sys.Stdout, "Your files needed no change.")
		}
		if err != nil {
			return conclude(sys, "text", runner.Failure(artifacts.Builder, err))
		}
		if !how.Undo && done.Record.Exit() != 0 {
			sys.complain("this patch did not pass; seconder show " + folder.ID() + " says why")
		}
		return nil
	})
}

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

func dropCommand(sys System) *cobra.Command {
	c := &cobra.Command{Use: "drop RUN", Short: "Stop a run, and delete it with its patch and its OpenCode sessions"}
	return onRun(sys, c, func(ctx context.Context, r runner.Runner, folder artifacts.Folder) error {
		rescued, err := r.Drop(ctx, folder)
		if err != nil {
			return err
		}
		text := fmt.Sprintf("Dropped run %s.\n", folder.ID())
		if len(rescued) > 0 {
			text += "Its apply deleted or overwrote work of yours that may be in no commit. Those files, as they were, are kept:\n  " + strings.Join(rescued, "\n  ") + "\n"
		}
		_, err = fmt.Fprint(sys.Stdout, report.Plain(text))
		return err
	})
}

package cmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"seconder/artifacts"
	"seconder/runner"
)

func dropCommand(sys System) *cobra.Command {
	c := &cobra.Command{Use: "drop RUN", Short: "Stop a run, and delete it with its patch and its OpenCode sessions"}
	return onRun(sys, c, func(ctx context.Context, r runner.Runner, folder artifacts.Folder) error {
		if err := r.Drop(ctx, folder); err != nil {
			return err
		}
		_, err := fmt.Fprintf(sys.Stdout, "Dropped run %s.\n", folder.ID())
		return err
	})
}

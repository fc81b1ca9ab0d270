package cmd

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"seconder/artifacts"
)

func (app *cli) dropCommand() *cobra.Command {
	c := &cobra.Command{Use: "drop RUN", Short: "Stop a run, and delete it with its patch and its OpenCode sessions", Args: arguments(1, 1)}
	return app.onRun(c, func(run artifacts.Folder, _ []string) error {
		rescued, err := app.store().Drop(c.Context(), run)
		if err != nil {
			return err
		}
		text := fmt.Sprintf("Dropped run %s.\n", run.ID())
		if len(rescued) > 0 {
			text += "Its apply deleted or overwrote work of yours that may be in no commit. Those files, as they were, are kept:\n  " +
				strings.Join(rescued, "\n  ") + "\n"
		}
		return app.print(text)
	})
}

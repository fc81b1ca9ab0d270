package cmd

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"seconder/artifacts"
	"seconder/artifacts/report"
)

func (app *cli) listCommand() *cobra.Command {
	c := &cobra.Command{Use: "list", Short: "List the repository's runs, newest first", Args: arguments(0, 0)}
	var format string
	formatFlag(c, &format, "text", "json")
	all := c.Flags().Bool("all", false, "list the runs of every repository")
	app.storeFlag(c)
	c.RunE = func(c *cobra.Command, _ []string) error {
		runs, err := app.store().List(c.Context(), *all)
		if err != nil {
			return err
		} else if format == "json" {
			return printAs(app.System, format, artifacts.Records(runs), "")
		}
		_, err = io.WriteString(app.Stdout, report.List(runs, report.StyleFor(app.Stdout, app.Env), time.Now()))
		return err
	}
	return c
}

package cmd

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"seconder/artifacts"
	"seconder/artifacts/report"
)

func listCommand(sys System) *cobra.Command {
	c := &cobra.Command{Use: "list", Short: "List the repository's runs, newest first", Args: arguments(0, 0)}
	var format string
	formatFlag(c, &format, "text", "json")
	all := c.Flags().Bool("all", false, "list the runs of every repository")
	store := storeFlag(sys, c)
	c.RunE = func(c *cobra.Command, _ []string) error {
		entries, err := store().List(c.Context(), *all)
		if err != nil {
			return err
		}
		if format == "json" {
			records := []*artifacts.Record{}
			for _, entry := range entries {
				records = append(records, entry.Record())
			}
			return printAs(sys, format, records, "")
		}
		_, err = io.WriteString(sys.Stdout, report.List(entries, report.StyleFor(sys.Stdout, sys.Env), time.Now()))
		return err
	}
	return c
}

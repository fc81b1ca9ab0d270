package cmd

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/runner"
)

func showCommand(sys System) *cobra.Command {
	c := &cobra.Command{
		Use:     "show RUN",
		Short:   "Show a run's result, or its patch",
		Example: "  seconder show last --patch\n  seconder show last --format html > report.html",
	}
	var format string
	formatFlag(c, &format, report.Formats...)
	patch := c.Flags().Bool("patch", false, "print a build's patch, for git apply")
	c.MarkFlagsMutuallyExclusive("format", "patch")
	return onRun(sys, c, func(_ context.Context, _ runner.Runner, folder artifacts.Folder) error {
		record, err := folder.Record()
		if err != nil {
			return conclude(sys, format, runner.Failure("", err))
		}
		if !*patch {
			return printRecord(sys, format, record)
		}
		data, err := runner.Patch(record)
		if err != nil {
			return err
		}
		text := string(data)
		// Only a file or a pipe gets the exact bytes.
		if file, ok := sys.Stdout.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
			text = report.Plain(text)
		}
		_, err = io.WriteString(sys.Stdout, text)
		return err
	})
}

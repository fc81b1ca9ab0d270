package cmd

import (
	"bufio"
	"context"
	"errors"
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
	model := c.Flags().StringP("model", "m", "", "with --patch: that of this `MODEL`, if several have built")
	c.MarkFlagsMutuallyExclusive("format", "patch")
	return onRun(sys, c, func(ctx context.Context, _ runner.Runner, folder artifacts.Folder) error {
		record, err := folder.Record()
		if err != nil {
			return conclude(sys, format, runner.Failure("", err))
		}
		if !*patch && *model != "" {
			return usage(c, errors.New("--model goes with --patch"))
		} else if !*patch {
			return printRecord(sys, format, record)
		}
		file, err := runner.Patch(ctx, record, *model)
		if err != nil {
			return err
		}
		defer file.Close()
		// Only a file or a pipe gets the exact bytes.
		if out, ok := sys.Stdout.(*os.File); ok && term.IsTerminal(int(out.Fd())) {
			return copyPlain(out, file)
		}
		_, err = io.Copy(sys.Stdout, file)
		return err
	})
}

// copyPlain copies text to a terminal, a line or a megabyte at a time.
func copyPlain(terminal io.Writer, text io.Reader) error {
	for lines := bufio.NewReaderSize(text, 1<<20); ; {
		line, readErr := lines.ReadSlice('\n')
		if _, err := io.WriteString(terminal, report.Plain(string(line))); err != nil || errors.Is(readErr, io.EOF) {
			return err
		} else if readErr != nil && !errors.Is(readErr, bufio.ErrBufferFull) {
			return readErr
		}
	}
}

package cmd

import (
	"bufio"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/runner"
)

func (app *cli) showCommand() *cobra.Command {
	c := &cobra.Command{
		Use:     "show RUN",
		Short:   "Show a run's result, or its patch",
		Example: "  seconder show last --patch\n  seconder show last --format html > report.html",
		Args:    arguments(1, 1),
	}
	app.answerIn(c, report.Formats...)
	patch := c.Flags().Bool("patch", false, "print a build's patch, for git apply")
	model := c.Flags().StringP("model", "m", "", "with --patch: that of this `MODEL`, if several have built")
	c.MarkFlagsMutuallyExclusive("format", "patch")
	return app.onRun(c, func(run artifacts.Folder, _ []string) error {
		record, err := run.Record()
		switch {
		case err != nil:
			return err
		case !*patch && *model != "":
			return usage(c, errors.New("--model goes with --patch"))
		case !*patch:
			return app.show(record)
		}
		file, err := runner.Patch(c.Context(), record, *model)
		if err != nil {
			return err
		}
		defer file.Close()
		// Only a file or a pipe gets the exact bytes.
		if out, ok := app.Stdout.(*os.File); ok && term.IsTerminal(int(out.Fd())) {
			return copyPlain(out, file)
		}
		_, err = io.Copy(app.Stdout, file)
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

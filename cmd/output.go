package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/runner"
	"seconder/runner/settings"
)

func (sys System) complain(text string) { fmt.Fprintln(sys.Stderr, "seconder:", report.Plain(text)) }

func (sys System) progress() *report.Progress { return report.NewProgress(sys.Stderr, sys.Env) }

func (sys System) print(text string) error {
	_, err := io.WriteString(sys.Stdout, report.Plain(text))
	return err
}

// printAs prints a result that is not a Record: value for the json format, else text.
func printAs[T any](sys System, format string, value T, text string) error {
	if format != "json" {
		return sys.print(text)
	}
	_, err := sys.Stdout.Write(artifacts.Printable(value))
	return err
}

func (sys System) printRecord(format string, record *artifacts.Record) error {
	view := runner.View(record, format)
	if err := report.Write(sys.Stdout, cmp.Or(format, "text"), view, report.StyleFor(sys.Stdout, sys.Env)); err != nil {
		return err
	}
	path := sys.Env.Get("GITHUB_STEP_SUMMARY")
	if format != "github" || path == "" {
		return nil
	}
	summary, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return fmt.Errorf("write the job summary: %w", err)
	}
	return errors.Join(report.Summary(summary, view), summary.Close())
}

// show prints a Record as the result of a command that has succeeded, however the run ended.
func (app *cli) show(record *artifacts.Record) error {
	if err := app.printRecord(app.flags.Format, record); err != nil {
		return app.conclude("text", runner.Failure("", err)) // Stdout has had its one answer.
	}
	return nil
}

// conclude prints how a run ended, and exits as its Record says. In text, a job that never started is only an error.
func (sys System) conclude(format string, record *artifacts.Record) exit {
	text := format == "" || format == "text"
	if record.Error != "" && (!text || record.ID == "") {
		sys.complain(record.Error)
	}
	if text && record.ID == "" {
		return exit(record.Exit())
	}
	if err := sys.printRecord(format, record); err != nil {
		sys.complain(err.Error())
		return exit(cmp.Or(record.Exit(), noResult))
	}
	return exit(record.Exit())
}

// fail reports a command's error in the format that was asked for, or for a run in the configured one.
func (app *cli) fail(c *cobra.Command, err error) exit {
	name, startsRuns := c.Annotations[roleAnnotation]
	role, format := cmp.Or(app.role, artifacts.Role(name)), app.flags.Format
	if startsRuns && format == "" && app.config == "" {
		if config, err := settings.Load(app.Env, ""); err == nil {
			format = config.For(string(role), settings.Options{}).Format
		}
	}
	return app.conclude(format, runner.Failure(role, err))
}

package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/runner"
)

// printAs prints a result that is not a Record: value for the json format, else text.
func printAs[T any](sys System, format string, value T, text string) error {
	if format == "json" {
		_, err := sys.Stdout.Write(artifacts.Printable(value))
		return err
	}
	_, err := io.WriteString(sys.Stdout, report.Plain(text))
	return err
}

func printRecord(sys System, format string, record *artifacts.Record) error {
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

// conclude prints how a run ended, and exits as its Record says. In text, a job that never started is only an error.
func conclude(sys System, format string, record *artifacts.Record) error {
	text := !slices.Contains(report.Formats, format) || format == "text"
	if record.Error != "" && (!text || record.ID == "") {
		sys.complain(record.Error)
	}
	if text && record.ID == "" {
		return exit(record.Exit())
	}
	if err := printRecord(sys, format, record); err != nil {
		sys.complain(err.Error())
		return exit(cmp.Or(record.Exit(), noResult))
	}
	return exit(record.Exit())
}

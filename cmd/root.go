// Package cmd is seconder's command line: one file for each command, which
// fills a struct from its flags and calls the package that does the work.
// Start with Main.
package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"seconder/gate/environ"
)

// System is all that a command knows of the process it runs in.
type System struct {
	Args           []string // without the program's name
	Self           string   // the path of this binary
	Dir            string
	Env            environ.Vars
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// exit ends a command that has already printed its result.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// badInput is the status of every error that is not an exit.
const badInput = 2

// Main runs the command line and returns its exit status.
func Main(ctx context.Context, sys System) int {
	root := &cobra.Command{
		Use:           "seconder",
		Short:         "A second agent that you can leave alone",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetArgs(sys.Args)
	root.SetIn(sys.Stdin)
	root.SetOut(sys.Stdout)
	root.SetErr(sys.Stderr)
	root.AddCommand(
		// gate
		gateCommand(sys),

		// hosts
		installCommand(sys), uninstallCommand(sys),

	// runs
	)

	err := root.ExecuteContext(ctx)
	var status exit
	if err == nil || errors.As(err, &status) {
		return int(status)
	}
	fmt.Fprintln(sys.Stderr, "seconder:", err)
	return badInput
}

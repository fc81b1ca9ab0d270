// Package cmd is seconder's command line: one file for each command, which
// fills a struct from its flags and calls the package that does the work.
// Start with Main.
package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by the release build.
var version string

// exit ends a command that has already printed its result.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

const (
	badInput = 2 // the status of every error that is not an exit
	noResult = 3
)

// Main runs the command line and returns its exit status.
func Main(ctx context.Context, sys System) int {
	root := &cobra.Command{
		Use:   "seconder",
		Short: "A second agent that you can leave alone",
		Long: "Seconder has OpenCode review a plan, inspect a change or build one: in a disposable checkout,\n" +
			"behind a command gate and inside a sandbox. To see it work without an account: seconder demo",
		Version:       cmp.Or(version, builtVersion()),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetArgs(sys.Args)
	root.SetIn(sys.Stdin)
	root.SetOut(sys.Stdout)
	root.SetErr(sys.Stderr)
	root.SetFlagErrorFunc(usage)
	addGroup(root, "Start a run:", reviewCommand(sys), inspectCommand(sys), buildCommand(sys), replyCommand(sys))
	addGroup(root, "Use a run (RUN is an id, the start of one, or last):",
		waitCommand(sys), listCommand(sys), showCommand(sys), proveCommand(sys), applyCommand(sys), dismissCommand(sys), dropCommand(sys), checkCommand(sys))
	// Before any command that works with runs, an apply that was killed is rolled back.
	for _, c := range root.Commands() {
		c.PreRun = func(c *cobra.Command, _ []string) {
			for _, note := range sys.runner().Recover(c.Context()) {
				sys.complain(note)
			}
		}
	}
	addGroup(root, "Guard your own agent, and your commits:", gateCommand(sys), hookCommand(sys), installCommand(sys), uninstallCommand(sys))
	root.AddCommand(demoCommand(sys), evalCommand(sys), doctorCommand(sys), profileCommand(sys), workerCommand(sys))

	root.InitDefaultCompletionCmd(sys.Args...)
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		// Without this, cobra answers an unknown shell with its help and status 0.
		completion.RunE = func(c *cobra.Command, _ []string) error {
			return usage(c, errors.New("name bash, zsh, fish or powershell"))
		}
	}

	err := root.ExecuteContext(ctx)
	var status exit
	if err == nil || errors.As(err, &status) {
		return int(status)
	}
	sys.complain(err.Error())
	return badInput
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, c := range commands {
		c.GroupID = title
	}
	root.AddCommand(commands...)
}

// builtVersion is what the Go tool made of the commit.
func builtVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "unknown"
}

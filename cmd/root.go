// Package cmd is seconder's command line: one file for each command, which
// fills a struct from its flags and calls the package that does the work.
// Start with Main.
package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"seconder/artifacts"
	"seconder/internal/environ"
	"seconder/internal/realpath"
	"seconder/runner"
	"seconder/runner/settings"
)

// version is set by the release build.
var version string

// System is all that a command knows of the process it runs in.
type System struct {
	Args           []string // without the program's name
	Self           string   // the path of this binary
	Dir            string
	Env            environ.Vars
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// cli is the System with the flags that several commands have. Only one command runs, so they can share the values.
type cli struct {
	System
	runFlags *pflag.FlagSet // each command takes its own from these
	flags    settings.Settings
	config   string
	dryRun   bool
	role     artifacts.Role // of the job, once that is known
}

// exit ends a command that has already printed its result.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

const noResult = 3

// Main runs the command line and returns its exit status.
func Main(ctx context.Context, sys System) int {
	app := &cli{System: sys}
	c, err := app.rootCommand().ExecuteContextC(ctx)
	status, printed := errors.AsType[exit](err)
	if err != nil && !printed {
		status = app.fail(c, err)
	}
	return int(status)
}

func (app *cli) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "seconder",
		Short: "A second agent that you can leave alone",
		Long: "Seconder has OpenCode review a plan, inspect a change or build one: in a disposable checkout,\n" +
			"behind a command gate and inside a sandbox. To see it work without an account: seconder demo",
		Version:       cmp.Or(version, builtVersion()),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetArgs(app.Args)
	root.SetIn(app.Stdin)
	root.SetOut(app.Stdout)
	root.SetErr(app.Stderr)
	root.SetFlagErrorFunc(flagError)
	app.defineRunFlags()
	addGroup(root, "Start a run:", app.reviewCommand(), app.inspectCommand(), app.buildCommand(), app.replyCommand())
	addGroup(root, "Use a run (RUN is an id, the start of one, or last):", app.waitCommand(), app.listCommand(), app.showCommand(),
		app.proveCommand(), app.applyCommand(), app.dismissCommand(), app.dropCommand(), app.checkCommand())
	// Before any command that works with runs, an apply that was killed is rolled back.
	for _, c := range root.Commands() {
		c.PreRun = func(c *cobra.Command, _ []string) {
			for _, note := range app.runner().Recover(c.Context()) {
				app.complain(note)
			}
		}
	}
	addGroup(root, "Guard your own agent, and your commits:", app.gateCommand(), app.hookCommand(), app.installCommand(), app.uninstallCommand())
	root.AddCommand(app.demoCommand(), app.evalCommand(), app.doctorCommand(), app.profileCommand(), app.workerCommand())

	root.InitDefaultCompletionCmd(app.Args...)
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		// Without this, cobra answers an unknown shell with its help and status 0.
		completion.RunE = func(c *cobra.Command, _ []string) error {
			return usage(c, errors.New("name bash, zsh, fish or powershell"))
		}
	}
	return root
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

func (sys System) runner() runner.Runner { return runner.New(sys.Self, sys.Dir, sys.Env) }

// path makes a name from the command line absolute. No name stays none.
func (sys System) path(name string) string {
	if name == "" {
		return ""
	}
	return realpath.From(sys.Dir, name)
}

// interruptible returns a context that Ctrl-C ends, so that a run can end its processes and
// store its Record. A second Ctrl-C ends the program; a reader that goes away ends nothing.
func interruptible(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // It is, under nohup.
		signal.Notify(signals, syscall.SIGHUP)
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		defer signal.Stop(signals)
		select {
		case <-signals:
			cancel(errors.New("interrupted; start it again, or go on with seconder reply"))
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

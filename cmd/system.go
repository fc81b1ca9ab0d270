package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"seconder/artifacts/report"
	"seconder/internal/environ"
	"seconder/internal/realpath"
	"seconder/runner"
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

func (sys System) runner() runner.Runner { return runner.New(sys.Self, sys.Dir, sys.Env) }

// path makes a name from the command line absolute. No name stays none.
func (sys System) path(name string) string {
	if name == "" {
		return ""
	}
	return realpath.From(sys.Dir, name)
}

func (sys System) complain(text string) { fmt.Fprintln(sys.Stderr, "seconder:", report.Plain(text)) }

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

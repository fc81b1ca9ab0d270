// Seconder has OpenCode review a plan, inspect a change or build one.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"seconder/cmd"
	"seconder/runner/route"
	"seconder/runner/sandbox"
)

func main() {
	// A run starts this binary again, as the sandbox's helpers and as OpenCode's shell.
	sandbox.Main()
	dir, dirErr := os.Getwd()
	if dirErr == nil && filepath.Base(os.Args[0]) == route.ShellName {
		os.Exit(route.Shell(os.Args, dir, os.Stdout, os.Stderr))
	}
	self, selfErr := os.Executable()
	if err := errors.Join(dirErr, selfErr); err != nil {
		fmt.Fprintln(os.Stderr, "seconder:", err)
		os.Exit(2)
	}
	os.Exit(cmd.Main(context.Background(), cmd.System{
		Args: os.Args[1:], Self: self, Dir: dir, Env: os.Environ(),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	}))
}

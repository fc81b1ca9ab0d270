// Seconder has OpenCode review a plan, inspect a change or build one.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"seconder/cmd"
	"seconder/runner/route/shim"
	"seconder/runner/sandbox"
)

func main() {
	// A run starts this binary again, as the sandbox's helpers and as OpenCode's shell.
	sandbox.Main()
	shim.Main(os.Args)
	dir, dirErr := os.Getwd()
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

// Seconder has OpenCode review a plan, inspect a change or build one.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"seconder/cmd"
	"seconder/runner"
)

func main() {
	runner.Main(os.Args)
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

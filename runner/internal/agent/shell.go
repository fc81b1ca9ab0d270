package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"seconder/gate"
	"seconder/gate/rules"
	"seconder/gate/shell"
	"seconder/internal/realpath"
	"seconder/runner/internal/route"
	"seconder/runner/internal/route/shim"
	"seconder/runner/internal/sandbox"
)

// notStarted is a shell's status for a program that could not be started.
const notStarted = 127

// allowed is false for ASK too: nobody is there to ask.
func allowed(d gate.Decision) bool { return d.Effect == rules.Allow }

// handleShell is the way of every shell call: decided, recorded, and only then run in the sandbox.
func (c *Conversation) handleShell(ctx context.Context, call route.Call) int {
	box := c.workspace.Box
	decision := c.decide(ctx, call)
	if err := c.driver.Log.decided(c.Model().Name, "shell", call.Command, decision); err != nil || !allowed(decision) {
		fmt.Fprintln(call.Stderr, "DENY:", decision.Reason)
		return shim.Refused
	}
	if c.workspace.Access.Execute {
		return c.commands.run(ctx, call, func(ctx context.Context, call route.Call) int {
			return runPipeline(ctx, box, [][]string{{"bash", "-c", call.Command}}, nil, call)
		})
	}
	// The call's folder could be a bare repository among the files, whose config would name programs.
	return runPipeline(ctx, box, decision.Pipeline, []string{
		"GIT_DIR=" + filepath.Join(box.Dir, ".git"), "GIT_WORK_TREE=" + box.Dir,
		"GIT_OPTIONAL_LOCKS=0", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_PAGER=cat",
	}, call)
}

func (c *Conversation) decide(ctx context.Context, call route.Call) gate.Decision {
	// The profile sees to this too, but by the folder's name alone.
	if !realpath.Within(c.workspace.Box.Dir, filepath.Clean(call.Dir)) {
		return gate.Refuse("workdir", errors.New("a command must start inside the checkout; leave workdir out"))
	}
	return c.gate(call.Dir).Decide(ctx, call.Command)
}

func (c *Conversation) gate(dir string) gate.Gate {
	g, box := c.driver.Gate, c.workspace.Box
	if g.Role = rules.Reviewer; c.workspace.Access.Execute {
		g.Role = rules.Builder
	}
	g.InRun, g.Loopback, g.Contained = true, box.Loopback, c.workspace.Level == sandbox.Full
	g.Reach = rules.Reach{Installs: c.workspace.Network.Registries, Hosts: c.workspace.Network.Hosts}
	g.Place = shell.Place{Dir: dir, Root: box.Dir, Home: box.Home, OwnHome: true, Temp: []string{box.Temp}, Open: box.Open}
	return g
}

// runPipeline joins the programs with pipes, and returns the status of the last, as a shell would.
func runPipeline(ctx context.Context, box *sandbox.Box, pipeline [][]string, env []string, call route.Call) int {
	var group sync.WaitGroup
	defer group.Wait()
	run := func(args []string, stdin, stdout *os.File) int {
		defer stdin.Close()
		status, err := box.Run(ctx, sandbox.Call{Args: args, Env: env, Dir: call.Dir, Stdin: stdin, Stdout: stdout, Stderr: call.Stderr})
		if err != nil {
			fmt.Fprintln(call.Stderr, err)
			return notStarted
		}
		return status
	}
	var stdin *os.File
	for i, args := range pipeline {
		if i == len(pipeline)-1 {
			return run(args, stdin, call.Stdout)
		}
		next, stdout, err := os.Pipe()
		if err != nil {
			fmt.Fprintln(call.Stderr, err)
			break
		}
		from := stdin
		group.Go(func() {
			defer stdout.Close()
			run(args, from, stdout)
		})
		stdin = next
	}
	_ = stdin.Close()
	return notStarted
}

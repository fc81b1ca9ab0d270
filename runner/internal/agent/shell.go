package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"seconder/gate"
	"seconder/gate/rules"
	"seconder/gate/shell"
	"seconder/internal/realpath"
	"seconder/runner/internal/route"
	"seconder/runner/internal/route/shim"
	"seconder/runner/internal/sandbox"
)

// allowed is false for ASK too: nobody is there to ask.
func allowed(d gate.Decision) bool { return d.Effect == rules.Allow }

// handleShell is the way of every shell call: decided, recorded, and only then run in the sandbox.
func (c *Conversation) handleShell(ctx context.Context, call route.Call) int {
	// The plugin checks the folder too, but by its name alone.
	decision := gate.Refuse("workdir", errors.New("a command must start inside the checkout; leave workdir out"))
	if realpath.Within(c.workspace.Box.Dir, filepath.Clean(call.Dir)) {
		decision = c.gate(call.Dir).Decide(ctx, call.Command)
	}
	if !allowed(decision) {
		return c.refuse(call.Stderr, call.Command, decision)
	} else if c.driver.Log.decided(c.Model().Name, "shell", call.Command, decision) != nil {
		return shim.Refused
	}
	if !c.workspace.Access.Execute {
		return c.runSteps(ctx, decision.Steps, sandbox.Call{Dir: call.Dir, Stdout: call.Stdout, Stderr: call.Stderr})
	}
	return c.commands.run(ctx, call, func(ctx context.Context, output io.Writer) int {
		return c.start(ctx, sandbox.Call{Args: []string{"bash", "-c", call.Command}, Dir: call.Dir, Output: output}, output)
	})
}

// refuse records a refusal, tells the model, and returns the status.
func (c *Conversation) refuse(stderr io.Writer, command string, d gate.Decision) int {
	_ = c.driver.Log.decided(c.Model().Name, "shell", command, d) // On an error it stops the run.
	fmt.Fprintln(stderr, "DENY:", c.driver.Log.Masker.Text(d.Reason))
	return shim.Refused
}

// start runs a program in the sandbox, and returns its status.
func (c *Conversation) start(ctx context.Context, call sandbox.Call, stderr io.Writer) int {
	status, err := c.workspace.Box.Run(ctx, call)
	if err != nil {
		fmt.Fprintln(stderr, err)
		return notStarted
	}
	return status
}

func (c *Conversation) gate(dir string) gate.Gate {
	g, box := c.driver.Gate, c.workspace.Box
	if g.Role = rules.Reviewer; c.workspace.Access.Execute {
		g.Role = rules.Builder
	}
	g.InRun, g.Loopback, g.Contained = true, box.Loopback, c.workspace.Level == sandbox.Full
	g.Reach = rules.Reach{Installs: c.workspace.Network.Registries, Hosts: c.workspace.Network.Hosts}
	g.Place = shell.Place{Dir: dir, Root: box.Dir, Home: box.Home, OwnHome: true, Temp: []string{box.Temp, box.Shared}, Open: box.Open, Files: box}
	g.Place.Uncommitted = c.workspace.Uncommitted
	return g
}

package agent

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"seconder/gate"
	"seconder/gate/rules"
	"seconder/gate/shell"
	"seconder/runner/internal/route/shim"
	"seconder/runner/internal/sandbox"
)

// The statuses are those of a shell and of xargs.
const (
	notStarted  = 127
	itemsFailed = 123
)

// maxItemBytes is how much input xargs takes.
const maxItemBytes = 16 << 20

// runSteps does a shell's work for a reviewer's line. It returns the status of the last step that ran.
func (c *Conversation) runSteps(ctx context.Context, steps []shell.Step, call sandbox.Call) (status int) {
	for _, step := range steps {
		switch {
		case step.After == "&&" && status != 0, step.After == "||" && status == 0, ctx.Err() != nil:
		case step.Group != nil:
			status = c.runSteps(ctx, step.Group, call)
		default:
			status, call.Dir = c.runPipeline(ctx, step.Pipeline, call)
		}
	}
	return status
}

// runPipeline joins commands with pipes. It returns the status of the last, and the working folder after a lone cd.
func (c *Conversation) runPipeline(ctx context.Context, pipeline []shell.Simple, call sandbox.Call) (status int, dir string) {
	if len(pipeline) == 1 {
		return c.runSimple(ctx, pipeline[0], call)
	}
	from, to, err := os.Pipe()
	if err != nil {
		fmt.Fprintln(call.Stderr, err)
		return notStarted, call.Dir
	}
	first, rest := call, call
	first.Stdout, rest.Stdin = to, from
	var group sync.WaitGroup
	group.Go(func() {
		defer to.Close()
		defer first.Stdin.Close()
		c.runSimple(ctx, pipeline[0], first)
	})
	status, _ = c.runPipeline(ctx, pipeline[1:], rest)
	_ = from.Close()
	group.Wait()
	return status, call.Dir
}

func (c *Conversation) runSimple(ctx context.Context, command shell.Simple, call sandbox.Call) (status int, dir string) {
	box, scope, told := c.workspace.Box, c.gate(call.Dir).Scope(), call.Stderr
	if command.Stdout == shell.Dropped {
		call.Stdout = nil
	}
	call.Stderr = [...]*os.File{shell.Usual: call.Stderr, shell.Dropped: nil, shell.Joined: call.Stdout}[command.Stderr]
	// run reviews a command as it starts. A refusal is told even if the command's errors are dropped.
	run := func(args []string) (rules.Program, int) {
		program, err := scope.ReviewCommand(args)
		if err != nil {
			return rules.Program{}, c.refuse(told, shell.Quote(args), gate.Refuse("reviewer-filter", err))
		} else if program.Args == nil || program.Xargs != nil {
			return program, 0
		}
		start := call
		start.Args, start.Dir = program.Args, program.Dir
		// The folder could be a bare repository among the files, whose config would name programs.
		start.Env = []string{"GIT_DIR=" + filepath.Join(box.Dir, ".git"), "GIT_WORK_TREE=" + box.Dir,
			"GIT_OPTIONAL_LOCKS=0", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_PAGER=cat"}
		return program, c.start(ctx, start, told)
	}
	var args []string
	for i, word := range command.Args {
		matches := []string{word}
		if i > 0 && slices.Contains(command.Globs, i) && command.Args[0] != "git" { // Git matches them itself, also in history.
			if found := box.Glob(call.Dir, word); found != nil {
				matches = found
			}
		}
		args = append(args, matches...)
	}
	program, status := run(args)
	switch {
	case program.Xargs != nil:
		input := call.Stdin
		call.Stdin = nil
		return runXargs(ctx, program, input, told, run), call.Dir
	case program.Args != nil || status != 0:
		return status, call.Dir
	case !box.IsFolder(program.Dir):
		fmt.Fprintf(call.Stderr, "cd: %s: No such folder\n", program.Dir)
		return 1, call.Dir
	}
	return 0, program.Dir
}

// runXargs runs a program on the items of its input, and not at all if there are none.
func runXargs(ctx context.Context, program rules.Program, input, stderr *os.File, run func([]string) (rules.Program, int)) (status int) {
	text, _ := io.ReadAll(io.LimitReader(input, maxItemBytes+1)) // With no input, there are no items.
	if len(text) > maxItemBytes {
		fmt.Fprintln(stderr, "xargs: too much input; narrow it")
		return 1
	}
	x := program.Xargs
	items := strings.FieldsFunc(string(text), func(r rune) bool { return strings.ContainsRune(x.Separators, r) })
	for batch := range slices.Chunk(items, x.Most) {
		args := slices.Concat(program.Args, batch)
		if x.Replace != "" {
			args = args[:len(program.Args)]
			for i := 1; i < len(args); i++ {
				args[i] = strings.ReplaceAll(args[i], x.Replace, batch[0])
			}
		}
		if _, exit := run(args); exit >= shim.Refused || ctx.Err() != nil {
			return exit
		} else if exit != 0 {
			status = itemsFailed
		}
	}
	return status
}

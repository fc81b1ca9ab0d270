// Package demo takes a sample repository through the whole loop, on the real
// OpenCode with a scripted model. Start with Play.
package demo

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/rogpeppe/go-internal/txtar"

	"seconder/cmd/internal/playground"
	"seconder/gate/shell"
	"seconder/internal/environ"
	"seconder/internal/modeltest"
	"seconder/runner"
)

//go:embed sample.txtar
var sample []byte

// Seconder runs a command line in a folder, and returns its exit status.
type Seconder func(dir string, env environ.Vars, args ...string) int

type step struct {
	title string
	plan  string // the plan from this step on, if it changes
	exit  int
	args  []string
}

// Play narrates to out, and has seconder run each command. It fails if one does not end as it should.
func Play(ctx context.Context, env environ.Vars, out io.Writer, seconder Seconder) error {
	parts := map[string]string{}
	for _, file := range txtar.Parse(sample).Files {
		parts[file.Name] = string(file.Data)
	}
	fmt.Fprint(out, "The model in this demo is scripted: its answers are canned, and nothing leaves this machine.\n"+
		"OpenCode, git, the gate and the sandbox are real. They work in a temporary home folder.\n")
	p, err := playground.New(ctx, env, out, parts["script"])
	if err != nil {
		return err
	}
	defer p.Close()
	if err := p.Commit(ctx, map[string]string{"greet.sh": parts["greet.sh"], "test.sh": parts["test.sh"]}); err != nil {
		return err
	}

	const plan, model = "../plan.md", modeltest.Provider + "/" + modeltest.DefaultModel
	build, inspect := []string{"build", "--proof", "sh test.sh", "--model", model}, []string{"inspect", "--plan", plan, "--model", model}
	if _, err := runner.ProbeLevel(ctx, "", p.Env); err != nil {
		fmt.Fprintf(out, "\nThis machine has no sandbox, so a real build would refuse to start:\n%v\n"+
			"The demo's commands are its own, so it goes on without one, but reproduces no finding.\n", err)
		build, parts["reproducer"] = append(build, "--containment", "none"), ""
	} else {
		inspect = append(inspect, "--verify")
	}
	rest, err := modeltest.Parse(parts["reproducer"] + parts["fixer"])
	if err != nil {
		return err
	}
	p.Model.Add(rest)
	for i, step := range []step{
		{"Review a plan", parts["plan.md"], 1, []string{"review", plan, "--model", model}},
		{"Mend the plan, and reply", parts["revised plan"], 0, []string{"reply", "last", "The plan now takes the option off first."}},
		{"Build it; the gate refuses one command, and the runner does the proof", "", 0, slices.Insert(slices.Clone(build), 1, plan, "--approval", "last")},
		{"Merge the patch", "", 0, []string{"apply", "last"}},
		{"Inspect the change; the runner runs a test to show that the finding is true", "", 1, inspect},
		{"Have it fixed; that test is now part of the proof", "", 0, slices.Insert(slices.Clone(build), 1, "--fix", "last")},
		{"Merge the fix", "", 0, []string{"apply", "last"}},
		{"Inspect it again", "", 0, inspect},
		{"Check that exactly this change is approved", "", 0, []string{"check"}},
	} {
		if step.plan != "" {
			if err := os.WriteFile(filepath.Join(p.Repository, plan), []byte(step.plan), 0o600); err != nil {
				return err
			}
		}
		fmt.Fprintf(out, "\n── %d. %s\n$ seconder %s\n", i+1, step.title, shell.Quote(step.args))
		if exit := seconder(p.Repository, p.Env, step.args...); exit != step.exit {
			return fmt.Errorf("the demo's %s ended with status %d, not %d; seconder doctor checks the set-up", step.args[0], exit, step.exit)
		}
	}
	fmt.Fprint(out, "\nThat was the whole loop; the sample and its runs are now deleted. In a repository of your own:\n"+
		"  seconder review PLAN --model PROVIDER/MODEL\n")
	return nil
}

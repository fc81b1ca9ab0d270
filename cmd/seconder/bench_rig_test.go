package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"seconder/artifacts"
	"seconder/cmd/internal/e2e"
	"seconder/cmd/internal/playground"
	"seconder/internal/modeltest"
)

const benchModel = "--model=" + modeltest.Provider + "/" + modeltest.DefaultModel

// bench is a repository in a throwaway home, with a model that approves at once.
type bench struct {
	*testing.B
	*playground.Playground
	plan string
}

func newBench(b *testing.B, files int) bench {
	s, err := playground.New(b.Context(), os.Environ(), io.Discard, "model m 1000000\nsay "+modeltest.Agree+"\nand repeat")
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = s.Close() })
	r := bench{B: b, Playground: s, plan: filepath.Join(s.Home, "plan.md")}
	tree := map[string]string{}
	for i := range files {
		tree[benchFile(i)] = strings.Repeat(fmt.Sprintf("func f%d() int { return %[1]d }\n", i), 30)
	}
	s.Env = s.Env.Without("OPENCODE_MODELS_PATH") // A user has the whole catalog.
	r.check(s.Shell(b.Context(), "git config --global gc.auto 0"))
	r.check(s.Commit(b.Context(), tree))
	r.write(r.plan, "Add a function next to f1.\n")
	r.run(0, "", "git", "gc", "--quiet")
	// Git rereads every file that is from the same second as the index, until the index is written again.
	time.Sleep(time.Second)
	r.run(0, "", "git", "update-index", "--refresh", "--force-write-index")
	return r
}

func benchFile(i int) string { return fmt.Sprintf("pkg%d/sub%d/file%d.go", i/500, i/25%20, i) }

func (r bench) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r bench) write(path, text string) { r.check(os.WriteFile(path, []byte(text), 0o600)) }

// script queues steps, after which the model approves again.
func (r bench) script(steps ...modeltest.Step) {
	r.Model.Add(modeltest.Script{modeltest.DefaultModel: {Steps: append(steps, modeltest.Step{Text: modeltest.Agree, Repeat: true})}})
}

func shellStep(command string) modeltest.Step {
	return modeltest.Step{Calls: []modeltest.Call{modeltest.Tool("shell", "command", command)}}
}

func (r bench) command(stdin string, args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = r.Repository, r.Env.With("PWD="+r.Repository)
	if stdin != "" {
		cmd.Stdin = strings.NewReader(stdin)
	}
	return cmd
}

// finish returns a command's stdout. One that ends with another status has not done the work that is timed.
func (r bench) finish(status int, cmd *exec.Cmd) []byte {
	r.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != status {
		r.Fatalf("%s: %v, want status %d\n%.2000s\n%.2000s", cmd, err, status, out, &stderr)
	}
	return out
}

func (r bench) run(status int, stdin string, args ...string) []byte {
	r.Helper()
	return r.finish(status, r.command(stdin, args...))
}

func (r bench) record(status int, args ...string) (record artifacts.Record) {
	r.Helper()
	r.check(json.Unmarshal(r.run(status, "", append([]string{e2e.Binary, "--format=json"}, args...)...), &record))
	return record
}

// A subject does its work once, and says how long that took.
type subject func() time.Duration

func timed(work func()) subject {
	return func() time.Duration {
		start := time.Now()
		work()
		return time.Since(start)
	}
}

func (r bench) process(status int, stdin string, args ...string) subject {
	return timed(func() { r.run(status, stdin, args...) })
}

// inTurn returns each subject's median in milliseconds, after a round to warm up. Taking turns spreads noise over all.
func inTurn(rounds int, subjects ...subject) []float64 {
	times := make([][]time.Duration, len(subjects))
	for range rounds + 1 {
		for i, work := range subjects {
			times[i] = append(times[i], work())
		}
	}
	medians := make([]float64, len(subjects))
	for i := range times {
		medians[i] = median(times[i][1:]).Seconds() * 1000
	}
	return medians
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// atMost prints a figure beside its target, and fails the benchmark if it is over.
func (r bench) atMost(what string, got, target float64, unit string) {
	verdict := "met"
	if got > target {
		verdict = "MISSED"
		r.Fail()
	}
	fmt.Printf("%-72s %8.2f %-2s  target %g %s\n", what, got, unit, target, verdict)
}

func (r bench) ratio(what string, ours, theirs, target float64) {
	r.atMost(fmt.Sprintf("%s (%.1f / %.1f ms)", what, ours, theirs), ours/theirs, target, "×")
}

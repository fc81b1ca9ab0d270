package main

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"seconder/cmd/internal/e2e"
	"seconder/internal/modeltest"
)

// peak runs seconder, and returns the most memory that its own process used. The kernel's figure at its exit would count OpenCode, its child.
func (r bench) peak(status int, args ...string) (megabytes float64) {
	r.Helper()
	var stderr bytes.Buffer
	cmd := r.command("", append([]string{e2e.Binary}, args...)...)
	cmd.Stderr = &stderr
	r.check(cmd.Start())
	highWater := regexp.MustCompile(`VmHWM:\s*(\d+)`)
	for ; ; time.Sleep(2 * time.Millisecond) {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
		match := highWater.FindSubmatch(text)
		if match == nil {
			break
		}
		kilobytes, _ := strconv.ParseFloat(string(match[1]), 64)
		megabytes = kilobytes / 1000
	}
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != status {
		r.Fatalf("%s: %v, want status %d\n%.2000s", cmd, err, status, &stderr)
	}
	return megabytes
}

func BenchmarkMemory(b *testing.B) {
	r := newBench(b, 1)
	peak := func(steps ...modeltest.Step) float64 {
		r.script(append(steps, shellStep("echo > done.txt"))...)
		return r.peak(0, "build", r.plan, benchModel, "--proof", "head -c 50000000 /dev/zero")
	}
	r.atMost("the runner's memory, with 50 MB of a command's output", peak(shellStep("seq 6500000")), 60, "MB")
	var large modeltest.Step
	for range 10 {
		large.Calls = append(large.Calls, modeltest.Tool("write", "path", "done.txt", "content", strings.Repeat("a line of text\n", 350_000)))
	}
	r.atMost("the runner's memory, with 50 MB of events", peak(large), 60, "MB")
}

func BenchmarkLargePatch(b *testing.B) {
	r := newBench(b, 1)
	// A binary file of 80 MB, a text file of 40 MB, and 80 text files of 1 MB.
	r.script(shellStep(`head -c 80000000 /dev/urandom > noise.bin; seq -f 'line %044.0f' 800000 > long.txt
		seq -f 'line %044.0f' 1600000 | split -l 20000 - part-`))
	measure := func(what string, status int, args ...string) {
		r.atMost("the runner's memory, with a patch of 200 MB: "+what, r.peak(status, args...), 150, "MB")
	}
	measure("build --inspect", 1, "build", r.plan, benchModel, "--inspect", "--rounds=1") // No inspector can read it all.
	if files := r.record(0, "show", "last").Files; len(files) != 82 {
		b.Fatalf("the patch has %d files, want 82", len(files))
	}
	measure("show --patch", 0, "show", "last", "--patch")
	measure("show as HTML", 0, "show", "last", "--format=html")
	r.script(shellStep("echo > done.txt"))
	measure("reply", 0, "reply", "last", "Go on", "--inspect=false")
	measure("apply", 0, "apply", "last")
	measure("apply --undo", 0, "apply", "last", "--undo")
}

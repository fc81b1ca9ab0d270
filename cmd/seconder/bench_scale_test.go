package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/cmd/internal/e2e"
	"seconder/internal/modeltest"
)

// BenchmarkCommands times each command on a usual and on a large input.
func BenchmarkCommands(b *testing.B) {
	for _, size := range []struct {
		files, changed, runs, findings int
		target                         float64 // of list, show, check and apply, in milliseconds
	}{{5000, 10, 1000, 10, 100}, {100_000, 5000, 10_000, 1000, 0}} {
		b.Run(fmt.Sprint(size.files, "-files"), func(b *testing.B) {
			r := newBench(b, size.files)
			row := func(what string, target float64, work subject) {
				if ms := inTurn(5, work)[0]; target > 0 {
					r.atMost(what, ms, target, "ms")
				} else {
					fmt.Printf("%-72s %8.2f ms\n", what, ms)
				}
			}

			fmt.Printf("%-72s %8d ms\n", "the first review, with an empty cache folder", r.process(0, "", e2e.Binary, "review", r.plan, benchModel)().Milliseconds())
			build := func() time.Duration {
				r.script(shellStep(fmt.Sprintf("git ls-files | head -%d | xargs sed -i s/return/panic/", size.changed)))
				return r.process(0, "", e2e.Binary, "build", r.plan, benchModel)()
			}
			row(fmt.Sprintf("build, of %d files", size.changed), 0, build)
			built := r.record(0, "show", "last")
			row("prove", 0, r.process(0, "", e2e.Binary, "prove", built.ID, "--proof", "true"))
			row("show --patch", size.target, r.process(0, "", e2e.Binary, "show", built.ID, "--patch"))
			row("apply", size.target, func() time.Duration {
				defer r.run(0, "", e2e.Binary, "apply", built.ID, "--undo")
				return r.process(0, "", e2e.Binary, "apply", built.ID)()
			})
			r.run(0, "", e2e.Binary, "apply", built.ID)
			patch := r.run(0, "", e2e.Binary, "show", built.ID, "--patch")
			row(fmt.Sprintf("inspect, of %d kB", len(patch)/1000), 0, r.process(0, "", e2e.Binary, "inspect", benchModel))
			row("reply", 0, r.process(0, "", e2e.Binary, "reply", "last", "Look again."))

			r.copyRun(built, size.runs)
			row(fmt.Sprintf("list, of %d runs", size.runs), size.target, r.process(0, "", e2e.Binary, "list"))
			row("check", size.target, r.process(0, "", e2e.Binary, "check"))

			var findings []string
			for i := range size.findings {
				findings = append(findings, fmt.Sprintf(`{"severity": "high", "title": "Finding %d", "evidence": %q, "path": %q, "line": 3, "quote": "func f%[1]d() int"}`,
					i, strings.Repeat("why ", 50), benchFile(i)))
			}
			r.Model.Add(modeltest.Script{modeltest.DefaultModel: {Steps: []modeltest.Step{{
				Text: `<SECONDER_RESULT>{"verdict": "REVISE", "findings": [` + strings.Join(findings, ",") + `]}</SECONDER_RESULT>`,
			}}}})
			r.script()
			r.record(1, "inspect", benchModel)
			for _, format := range report.Formats {
				row(fmt.Sprintf("show last, of %d findings, as %s", size.findings, format), size.target, r.process(0, "", e2e.Binary, "show", "last", "--format", format))
			}
			next := 0
			row("dismiss", size.target, func() time.Duration {
				next++
				return r.process(0, "", e2e.Binary, "dismiss", "last", fmt.Sprint("F", next), "--why", "It is meant.")()
			})
		})
	}
}

// copyRun fills the store with older copies of a build. Each has ten files, but for the first hundred, which are whole.
func (r bench) copyRun(record artifacts.Record, copies int) {
	store := artifacts.Store(filepath.Dir(record.Artifacts))
	original, err := artifacts.Folder(record.Artifacts).History()
	r.check(err)
	round := original.Rounds[0]
	for i := range copies {
		if c := round.Candidate; i == 100 {
			c.Files, c.Changes = c.Files[:10], c.Changes[:10]
		}
		history := artifacts.History{Header: original.Header}
		history.Folder, err = store.Create("")
		r.check(err)
		history.ID, round.Asked = history.Folder.ID(), round.Asked.Add(-time.Minute)
		history.Put(round)
		r.check(history.Save())
		r.check(os.Chtimes(string(history.Folder), round.Asked, round.Asked))
	}
}

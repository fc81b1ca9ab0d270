package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"seconder/artifacts"
)

var noon = time.Date(2025, 1, 2, 12, 0, 0, 0, time.UTC)

const sampleDiff = `diff --git a/cache/store.go b/cache/store.go
index 1111111..2222222 100644
--- a/cache/store.go
+++ b/cache/store.go
@@ -18,14 +18,24 @@ type Store struct {
 // Get returns the value of key, loading it if need be.
 func (s *Store) Get(key string) ([]byte, error) {
 	s.mu.Lock()
-	defer s.mu.Unlock()
-	if value, ok := s.items[key]; ok {
-		return value, nil
+	entry, ok := s.items[key]
+	s.mu.Unlock()
+	if ok && s.now().Before(entry.expires) {
+		return entry.value, nil
 	}
 	value, err := s.load(key)
 	if err != nil {
 		return nil, err
 	}
-	s.items[key] = value
+	s.items[key] = item{value, s.now().Add(s.ttl)}
 	return value, nil
 }
+
+// Sweep drops the entries that have expired.
+func (s *Store) Sweep() {
+	for key, entry := range s.items {
+		if entry.expires.After(s.now()) {
+			delete(s.items, key)
+		}
+	}
+}
diff --git a/README.md b/README.md
index 3333333..4444444 100644
--- a/README.md
+++ b/README.md
@@ -7,2 +7,3 @@ ## Use
 Values are loaded once.
+They expire after <ttl>.
 See the package documentation.
`

const samplePlan = `# Let cache entries expire

1. Give each entry a deadline.
2. Drop expired entries in Get.
3. Test both with a fake clock.
`

func record(role artifacts.Role, subject string) *artifacts.Record {
	return &artifacts.Record{
		Format: artifacts.Format, ID: "k3f9a2c1", Role: role, Round: 1, Model: "acme/large", Status: artifacts.Finished,
		Repository: "/home/user/shop", Subject: artifacts.Subject{Title: subject, Branch: "expiry", Head: strings.Repeat("1f", 20), Tree: strings.Repeat("7c", 20)},
		Usage:   artifacts.Usage{Steps: 9, Tokens: 48210, Cost: 0.1432},
		Started: noon, Ended: noon.Add(83 * time.Second), Artifacts: "/home/user/.local/state/seconder/k3f9a2c1",
	}
}

func approvedPlan() Run {
	r := record(artifacts.Reviewer, "plans/expire entries.md")
	r.PlanSHA256 = strings.Repeat("5e", 32)
	r.Verdict = artifacts.Verdict{Word: artifacts.Approved, Summary: "The plan fits the code.", Findings: []artifacts.Finding{{
		ID: "F1", Severity: artifacts.Low, Title: "Entries that nobody asks for are never dropped",
		Evidence: "Only Get looks at a deadline.", Recommendation: "Add a sweep.",
		Path: r.Title, Line: 4, InPlan: true, Quote: "Drop expired entries in Get.", Anchored: true, State: artifacts.New,
	}}}
	return Run{Record: r, Plan: samplePlan}
}

// inspection is a second round by two models, with every kind of finding.
func inspection() Run {
	r := record(artifacts.Inspector, "changes since main")
	r.Round, r.Model, r.Refusals = 2, "acme/large, other/swift", 1
	r.Reviews = []artifacts.Review{{Model: "acme/large", Verdict: artifacts.Revise}, {Model: "other/swift", Verdict: artifacts.Revise}}
	r.Coverage = &artifacts.Coverage{Changed: 4, Shown: 2, Missing: []string{"cache/table.go"}, Named: []string{"go.sum"}}
	r.Verdict = artifacts.Verdict{
		Word:        artifacts.Revise,
		Summary:     "Entries now expire, but Get writes to the map without the lock, and Sweep drops the live entries instead of the expired ones.",
		Limitations: []string{"The tests were read, not run."},
		Findings: []artifacts.Finding{
			{ID: "F1", Severity: artifacts.High, Title: "The deadline is never set", Path: "cache/store.go", Line: 23, State: artifacts.Resolved, Model: "acme/large"},
			{ID: "F2", Severity: artifacts.Low, Title: "No test lets an entry expire", Evidence: "store_test.go never moves the clock.", State: artifacts.Open, Model: "acme/large"},
			{
				ID: "F3", Severity: artifacts.Medium, Title: "Two callers can load one key", Evidence: "Nothing marks a key as being loaded.",
				Path: "cache/store.go", Line: 30, State: artifacts.New, Model: "other/swift",
			},
			{
				ID: "F4", Severity: artifacts.High, Title: "The map is written without the lock",
				Evidence:       "Get releases the lock on line 22 and does not take it again, so two misses at once end in a concurrent map write.",
				Recommendation: "Lock again around the assignment.",
				Path:           "cache/store.go", Line: 30, Quote: "s.items[key] = item{value, s.now().Add(s.ttl)}", Anchored: true, State: artifacts.Open, Model: "acme/large",
			},
			{
				ID: "F5", Severity: artifacts.Medium, Title: "The server passes a TTL of zero", Evidence: "Every entry would expire at once.", Recommendation: "Pass the configured TTL.",
				Path: "server/main.go", Line: 12, Quote: "cache.New(load, 0)", State: artifacts.New, Model: "other/swift",
			},
			{
				ID: "F6", Severity: artifacts.High, Title: "Sweep drops the wrong entries", Evidence: "A deadline after now means that the entry is alive.", Recommendation: "Use Before.",
				Path: "cache/store.go", Line: 37, Quote: "if entry.expires.After(s.now()) {", Anchored: true, State: artifacts.New, Model: "acme/large",
			},
		},
	}
	r.Rounds = []artifacts.RoundSummary{
		{Round: 1, Status: artifacts.Finished, Verdict: artifacts.Revise, Summary: "Entries never expire.", Open: 3},
		{Round: 2, Message: "I set the deadline and added Sweep.", Status: artifacts.Finished, Verdict: artifacts.Revise, Summary: r.Summary, Open: 5},
	}
	return Run{Record: r, Diff: sampleDiff, Timeline: sampleEvents()}
}

func sampleEvents() []artifacts.Event {
	events := []artifacts.Event{
		{Kind: artifacts.Phase, Text: "inspecting 4 files"},
		{Kind: artifacts.Tool, Tool: "read", Text: "cache/store.go"},
		{Kind: artifacts.Shell, Text: "git log -3 --oneline -- cache"},
		{Kind: artifacts.Step, Usage: artifacts.Usage{Steps: 1, Tokens: 5200, Cost: 0.004}},
		{Kind: artifacts.Refusal, Tool: "shell", Text: "go test ./...", Rule: "reviewer-git-only", Reason: "a reviewer runs read-only git alone; read the tests instead"},
		{Kind: artifacts.Retry, Text: "status 529"},
	}
	for i := range events {
		events[i].Round, events[i].Time = 2, noon.Add(time.Duration(7*i)*time.Second)
	}
	return events
}

func build() Run {
	r := record(artifacts.Builder, "plan.md")
	r.Summary, r.Containment, r.Approval = "Entries expire now, and all tests pass.", "full", "p8d2e4b7"
	r.Files, r.Proof = []string{"README.md", "cache/store.go"}, &artifacts.Proof{Command: "go test ./..."}
	r.Changes = []artifacts.FileStat{{Path: "README.md", Status: "deleted", Added: new(0), Deleted: new(4)}, {Path: "cache/store.go", Status: "modified", Added: new(9), Deleted: new(2)}}
	return Run{Record: r, Diff: sampleDiff, ProofLog: "--- FAIL: TestSweep (0.00s)\n\tstore_test.go:41: 0 entries left, want 1\nFAIL\n"}
}

func changed(run Run, change func(*artifacts.Record)) Run {
	change(run.Record)
	return run
}

// samples has a run for each outcome. Those that went wrong keep an approval or a passed proof, which must not show.
func samples() map[string]Run {
	return map[string]Run{
		"approved":     approvedPlan(),
		"revise":       inspection(),
		"built":        build(),
		"applied":      changed(build(), func(r *artifacts.Record) { r.Applied, r.Proof, r.Containment = true, nil, "none" }),
		"proof-failed": changed(build(), func(r *artifacts.Record) { r.Proof.Exit, r.Word = 1, artifacts.Approved }),
		"no-change":    changed(build(), func(r *artifacts.Record) { r.Files, r.Changes, r.Proof, r.Word = nil, nil, nil, artifacts.Approved }),
		"violation": changed(build(), func(r *artifacts.Record) {
			r.Status, r.Word, r.Error = artifacts.Violation, artifacts.Approved, "the builder moved HEAD"
		}),
		"running": changed(approvedPlan(), func(r *artifacts.Record) { r.Status, r.Ended = artifacts.Running, time.Time{} }),
		"failed": changed(approvedPlan(), func(r *artifacts.Record) {
			r.Status, r.Error, r.Findings = artifacts.Failed, "other/swift gave no answer; try again later", nil
			r.Reviews = []artifacts.Review{{Model: "acme/large", Verdict: artifacts.Approved}, {Model: "other/swift", Error: "status 529"}}
		}),
		"blocked": changed(approvedPlan(), func(r *artifacts.Record) {
			r.Verdict = artifacts.Verdict{Word: artifacts.Blocked, Limitations: []string{"The plan names a service that is not in the repository."}}
		}),
		"bad-input": {Record: &artifacts.Record{Role: artifacts.Reviewer, Status: artifacts.Failed, Cause: artifacts.BadInput, Error: "plan.md is empty"}},
	}
}

// large is an inspection of files files of a thousand lines, with a finding in every tenth line until there are enough.
func large(files, findings int) Run {
	run := inspection()
	var diff strings.Builder
	for file := range files {
		fmt.Fprintf(&diff, "diff --git a/f%[1]d.go b/f%[1]d.go\n@@ -0,0 +1,1000 @@\n", file)
		diff.WriteString(strings.Repeat("+\tif total[i] < limit && name != \"\" {\t// 40\n", 1000))
	}
	model := run.Record.Findings[3]
	run.Diff, run.Record.Findings = diff.String(), nil
	for i := range findings {
		model.ID, model.Path, model.Line = fmt.Sprint("F", i+1), fmt.Sprintf("f%d.go", i/100), 1+i%100*10
		run.Record.Findings = append(run.Record.Findings, model)
	}
	return run
}

func render(t interface{ Fatal(...any) }, view string, run Run, style Style) string {
	var out strings.Builder
	write := func() error { return Write(&out, view, run, style) }
	if view == "summary" {
		write = func() error { return Summary(&out, run) }
	}
	if err := write(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%.3000s", want, text)
		}
	}
}

package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"seconder/artifacts"
	"seconder/gate/shell"
	"seconder/internal/secret"
	"seconder/runner/internal/prompt"
	"seconder/runner/internal/repo"
)

// Fixes is what a build takes over from the inspection whose findings it fixes.
type Fixes struct {
	Commands    []string             `json:"commands,omitempty"` // of the reproductions; they are part of the proof
	Tests       []artifacts.TestFile `json:"tests,omitempty"`    // they are part of the patch, and the builder cannot alter them
	Limitations []string             `json:"limitations,omitempty"`
}

// Fix returns the Job that builds the fixes for the open findings of the named run.
func (r Runner) Fix(ctx context.Context, name string) (Job, error) {
	record, err := r.findRecord(ctx, name)
	if err != nil {
		return Job{}, err
	}
	open := artifacts.Standing(record.Findings)
	switch {
	case record.Role != artifacts.Inspector:
		return Job{}, fmt.Errorf("--fix takes an inspection, and run %s is none; to have its findings dealt with, use seconder reply %[1]s", record.ID)
	case record.Status == artifacts.Running, record.Status == artifacts.Violation:
		return Job{}, fmt.Errorf("run %s has no result (%s); seconder wait %[1]s says more", record.ID, record.Status)
	case len(open) == 0:
		return Job{}, fmt.Errorf("run %s has no open finding, so there is nothing to fix", record.ID)
	}
	here, err := repo.Open(ctx, r.Dir, r.Env)
	if err == nil {
		err = checkRelated(ctx, here, record)
	}
	if err != nil {
		return Job{}, err
	}
	snapshot, err := here.Snapshot(ctx)
	if err != nil {
		return Job{}, err
	}
	defer snapshot.Close()
	fixes, err := fixesFor(ctx, snapshot, open)
	if err != nil {
		return Job{}, err
	}
	plan, err := NewPlan("--fix", strings.NewReader(prompt.FixTask(record.ID, open, testPaths(fixes.Tests))))
	return Job{Role: artifacts.Builder, Plan: plan, Fixes: fixes}, err
}

// fixesFor gathers the reproductions that can go into the user's files as they are now.
func fixesFor(ctx context.Context, snapshot *repo.Snapshot, findings []artifacts.Finding) (fixes Fixes, err error) {
	for _, f := range findings {
		if !f.Reproduction.Is(artifacts.Reproduced) {
			continue
		}
		tests := f.Reproduction.Tests
		present, err := snapshot.Read(ctx, snapshot.Tree, testPaths(tests))
		if err != nil {
			return fixes, err
		}
		if slices.ContainsFunc(tests, func(test artifacts.TestFile) bool {
			text, isThere := present[test.Path]
			edited := isThere && string(text) != test.Text && artifacts.Digest(text) != test.Replaces
			taken := slices.ContainsFunc(fixes.Tests, func(other artifacts.TestFile) bool { return other.Path == test.Path && other.Text != test.Text })
			return edited || taken || secret.HasMask(test.Text)
		}) {
			fixes.Limitations = append(fixes.Limitations,
				"The test for "+f.ID+" is not in the proof: it would overwrite your edit or another finding's test, or holds a masked secret.")
			continue
		}
		fixes.Commands, fixes.Tests = append(fixes.Commands, f.Reproduction.Command), append(fixes.Tests, tests...)
	}
	return fixes, nil
}

func testPaths(tests []artifacts.TestFile) (paths []string) {
	for _, test := range tests {
		paths = append(paths, test.Path)
	}
	return paths
}

// proof joins the reproductions' commands and the user's, which may be "", so that none can end or skip another.
func (f Fixes) proof(own string) string {
	commands := slices.DeleteFunc(append(slices.Clone(f.Commands), own), func(command string) bool { return command == "" })
	for i, command := range commands {
		switch {
		case len(commands) == 1:
		case strings.ContainsAny(command, "#()\n\\"):
			commands[i] = shell.Quote([]string{"bash", "-c", command})
		default:
			commands[i] = "(" + command + ")"
		}
	}
	return strings.Join(commands, " && ")
}

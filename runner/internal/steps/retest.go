package steps

import (
	"context"
	"fmt"
	"slices"

	"seconder/artifacts"
	"seconder/runner/internal/repo"
	"seconder/runner/internal/sandbox"
)

// HasFailingTest reports whether a finding stands, and the runner has seen a test show it.
func HasFailingTest(f artifacts.Finding) bool {
	return f.Stands() && f.Reproduction.Is(artifacts.Reproduced)
}

// Retest runs the tests of the reproduced findings on a later Subject, as they were stored,
// and returns the Brief with the results. No model can close such a finding until its test passes.
func Retest(ctx context.Context, env Env, subject Subject, setup string, brief Brief) (Brief, error) {
	brief.Findings = slices.Clone(brief.Findings)
	for i, f := range brief.Findings {
		if !HasFailingTest(f) || brief.Message == "" && slices.Contains(brief.Unchanged, f.ID) {
			continue
		}
		r := new(*f.Reproduction)
		if brief.Findings[i].Reproduction = r; env.Workspaces.Sandbox.Level == sandbox.None {
			r.Shown = "the test failed before, and cannot be run again without a sandbox"
			continue
		}
		env.Log.Phase(fmt.Sprintf("running the test of %s again: %s", f.ID, r.Command))
		tree, err := WithTests(ctx, env.Snapshot, subject.Tree, r.Tests)
		if err != nil {
			return brief, err
		}
		log, prover := "retest-"+f.ID+".log", Prover{Commands: Commands{Setup: setup, Proof: r.Command}}
		switch exit, err := prover.start(ctx, env, subject.toRun(setup), tree, env.Log.Folder().Path(log)).within(maxTestTime); {
		case err != nil:
			return brief, fmt.Errorf("run the test of %s again: %w", f.ID, err)
		case exit == 0:
			r.Shown, brief.passing = "the test failed before, and passes now", append(brief.passing, f.ID)
		default:
			r.Shown, r.Output = "the test still fails", env.Log.Folder().Tail(log)
		}
	}
	return brief, nil
}

// WithTests returns a tree with the files of a reproduction's test in it.
func WithTests(ctx context.Context, snapshot *repo.Snapshot, tree string, tests []artifacts.TestFile) (string, error) {
	if len(tests) == 0 {
		return tree, nil
	}
	var files []repo.TextFile
	for _, test := range tests {
		files = append(files, repo.TextFile{Path: test.Path, Text: test.Text, Executable: test.Executable})
	}
	return snapshot.With(ctx, tree, files)
}

package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"seconder/artifacts"
	"seconder/runner/internal/steps"
)

// prove adds a round in which no model works: the patch is merged into the user's files as they are now, and proved.
func prove(ctx context.Context, in input) (work, error) {
	past, prover := in.past, newProver(in)
	switch {
	case past.Patch == "":
		return work{}, noPatch(past)
	case prover.Proof == "":
		return work{}, fmt.Errorf("run %s has no proof; give one with --proof", past.ID)
	case in.levelErr != nil:
		return work{}, in.levelErr
	}
	tree, err := workSoFar(ctx, in)
	if err == nil && tree == in.snapshot.Tree {
		err = errors.New("the patch is in your files, so nothing shows what it changes; take it back with seconder apply " + past.ID + " --undo")
	}
	subject, about := steps.Subject{Base: in.snapshot.Tree, Tree: tree}, past.Subject
	if about.Tree != in.snapshot.Tree || about.Head != in.snapshot.Head {
		about.Head, about.Tree, about.Base = in.snapshot.Head, in.snapshot.Tree, ""
	}
	preview := func() (*Preview, error) {
		return nil, errors.New("prove calls no model, so there is no prompt to show")
	}
	return work{preview, func(ctx context.Context, run *recorder) {
		built := run.history.Delivered()
		run.round(ctx, about, func(env steps.Env, round *artifacts.Round) error {
			defer prover.EndRound()
			round.Model = built.Model
			c, err := steps.Redeliver(ctx, env, subject, prover.Setup)
			if err != nil {
				return err
			}
			// A build of format 1 has no Claim, and needs none if it finished.
			if c.Claim, c.Report = built.Claim, built.Summary; len(built.Candidates) > 0 || built.Status != artifacts.Finished {
				c.Model = built.Model
			}
			subject.Tree = c.Tree
			if c.Proof, err = prover.Compare(ctx, env, subject, env.Log.Folder()); err == nil {
				round.Candidate, round.Assessment = c, stillHolding(past, c)
				if c.Verdict = round.Assessment.Word; c.Verdict == "" && in.settings.Inspect {
					c.Limitations = append(c.Limitations, "No inspector has approved the patch as it is now")
				}
				// Those of the earlier rounds come along with the Assessment.
				c.Limitations = slices.DeleteFunc(c.Limitations, func(text string) bool { return slices.Contains(past.Limitations, text) })
			}
			return err
		})
	}}, err
}

// stillHolding returns the last inspection as it holds for a Candidate that has been proved again.
// An objection always does. An approval does not cover other files, or changed tests that the inspector was not told of.
func stillHolding(past *artifacts.Record, c *artifacts.Candidate) *artifacts.Assessment {
	a := past.Assessment
	switch a.Summary = ""; {
	case a.Word == artifacts.Approved && (c.Tree != past.BuiltTree || c.Proof.Failed() || c.Proof.TestsChanged() && !past.Proof.TestsChanged()):
		a.Word, a.Reviews, a.Coverage = "", nil, nil
	case a.Word == "" && a.Barred(): // An inspection that failed has closed none of the findings that it inherited.
		a.Word = artifacts.Revise
	case a.Word == "":
		for _, round := range past.Rounds {
			if round.Verdict.Objects() {
				a.Word = round.Verdict
			} else if round.Verdict != "" {
				a.Word = ""
			}
		}
	}
	return &a
}

// proofLog returns the end of what the failed run of a proof printed, if one failed. The logs lie beside the patch.
func proofLog(record *artifacts.Record) string {
	folder := artifacts.Folder(record.Artifacts).Round(record.Round)
	if record.Patch != "" {
		folder = artifacts.Folder(filepath.Dir(record.Patch))
	}
	switch {
	case record.Proof.Failed():
		return folder.Tail(artifacts.ProofFile)
	case record.Proof.TestsChanged():
		return cmp.Or(folder.Tail(artifacts.OnlyOldTestsFile), folder.Tail(artifacts.OldTestsFile))
	}
	return ""
}

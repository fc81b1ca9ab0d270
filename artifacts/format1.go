package artifacts

import (
	"path/filepath"
	"slices"
)

// fromFormat1 migrates a run of format 1, which stored only its Record. That has a
// summary of each round that had ended, and the details of the latest.
func fromFormat1(old *Record) *History {
	h := &History{Header: Header{ID: old.ID, Role: old.Role, Repository: old.Repository, Folder: Folder(old.Artifacts)}}
	summaries := slices.Clone(old.Rounds)
	if len(summaries) < old.Round || len(summaries) == 0 {
		summaries = append(summaries, RoundSummary{Round: max(old.Round, 1), PlanSHA256: old.PlanSHA256, Base: old.Base, Tree: old.Tree, Proof: old.Proof})
	}
	for _, s := range summaries {
		round := Round{
			Number: s.Round, Message: s.Message, Asked: old.Started, Ended: s.Ended, Status: s.Status, Error: s.Error, Open: s.Open,
			Subject: old.Subject, Model: old.Model, Containment: old.Containment, ProfileSHA256: old.ProfileSHA256,
			Assessment: &Assessment{Verdict: Verdict{Word: s.Verdict, Summary: s.Summary}},
		}
		round.Subject.PlanSHA256, round.Subject.Base, round.Subject.Tree = s.PlanSHA256, s.Base, s.Tree
		if s.BuiltTree != "" {
			round.Candidate = &Candidate{Report: s.Summary, Tree: s.BuiltTree, Proof: s.Proof}
		}
		h.Rounds = append(h.Rounds, round)
	}

	last := &h.Rounds[len(h.Rounds)-1]
	last.Asked, last.Status, last.Error, last.Cause, last.Checkout = old.Asked(), old.Status, old.Error, old.Cause, old.Checkout
	last.Assessment, last.Usage, last.Refusals = &old.Assessment, old.Usage, old.Refusals

	if n := len(h.Rounds); old.Cause != "" && n > 1 { // The round before stands.
		h.Rounds[n-2].Assessment.Findings = old.Findings
	}
	for _, round := range h.Rounds {
		round.Assessment.MarkDecisive()
	}

	// The patch belongs to the round in whose folder it lies. Later ones made none.
	for i := len(h.Rounds) - 1; i >= 0 && old.Patch != ""; i-- {
		round := &h.Rounds[i]
		round.Candidate = nil
		if old.Patch == h.Folder.Round(round.Number).Path(PatchFile) {
			patch, _ := filepath.Rel(old.Artifacts, old.Patch)
			round.Candidate = &Candidate{Report: round.Assessment.Summary, Tree: old.BuiltTree, Patch: patch, Files: old.Files, Proof: summaries[i].Proof}
			if old.Applied {
				h.Applied = patch
			}
			break
		}
	}
	return h
}

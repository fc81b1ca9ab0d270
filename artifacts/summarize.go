package artifacts

import (
	"cmp"
	"slices"
)

// Summarize derives the Record of a run. A later round that failed before any model was called
// changes nothing but the list of rounds, and one that made no patch leaves the earlier patch in place.
func Summarize(header Header, rounds []Round) *Record {
	r := &Record{Format: Format, ID: header.ID, Role: header.Role, Repository: header.Repository, Artifacts: string(header.Folder)}
	for _, round := range rounds {
		round = header.WithDismissals(round)
		r.Started, r.Usage, r.Refusals = cmp.Or(r.Started, round.Asked), r.Usage.Plus(round.Usage), r.Refusals+round.Refusals
		r.Fallbacks = append(r.Fallbacks, round.Fallbacks...)
		if !round.Asked.Equal(r.Started) {
			r.Resumed = round.Asked
		}
		if round.Status != Running {
			r.Rounds = append(r.Rounds, round.Summary())
		}
		if round.Cause == "" || r.Round == 0 || r.Cause != "" {
			r.describe(header, round)
		}
	}
	return r
}

// describe makes the Record speak of a round, keeping the findings and the patch of earlier ones.
func (r *Record) describe(header Header, round Round) {
	r.Round, r.Status, r.Error, r.Cause, r.Ended = round.Number, round.Status, round.Error, round.Cause, round.Ended
	r.Subject, r.Model, r.Containment, r.Checkout = round.Subject, round.Model, round.Containment, round.Checkout
	r.ProfileSHA256 = cmp.Or(round.ProfileSHA256, r.ProfileSHA256)
	r.Assessment = Assessment{Verdict: Verdict{Findings: CarriedOver(r.Findings)}}
	if round.Assessment != nil {
		r.Assessment = *round.Assessment
	}
	if c := round.Candidate; c != nil {
		r.Summary, r.Limitations = cmp.Or(c.Report, r.Summary), slices.Concat(c.Limitations, r.Limitations)
		r.Patch, r.Files, r.Changes, r.BuiltTree, r.Proof, r.Applied = "", c.Files, c.Changes, c.Tree, c.Proof, false
		r.Claim, r.Candidates = c.Claim, withCandidates(r.Candidates, round)
		if c.Patch != "" {
			r.Patch, r.Applied = header.Folder.Path(c.Patch), header.Applied == c.Patch
		}
	}
	if r.Patch == "" && round.Candidate == nil {
		r.Proof = round.Proof
		if r.Proof.Failed() && r.Word == Approved {
			r.Word = Revise
		}
	}
	if round.Status != Finished {
		r.Word = ""
	}
}

// Summary is what a Record says of the round.
func (round Round) Summary() RoundSummary {
	var r Record
	r.describe(Header{}, round)
	return RoundSummary{
		Round: r.Round, Message: round.Message, Status: r.Status, Error: r.Error, Cause: r.Cause, Verdict: r.Word, Summary: r.Summary,
		Open: round.Open, PlanSHA256: r.PlanSHA256, Base: r.Base, Tree: r.Tree, BuiltTree: r.BuiltTree, Proof: r.Proof, Ended: r.Ended,
	}
}

// withCandidates returns the latest Candidate of each model, in the order in which the models first built.
func withCandidates(earlier []Candidate, round Round) []Candidate {
	all, latest := slices.Clone(earlier), round.Candidates
	if len(latest) == 0 {
		latest = []Candidate{*round.Candidate}
	}
	for _, c := range latest {
		if i := slices.IndexFunc(all, func(old Candidate) bool { return old.Model == c.Model }); i >= 0 {
			all[i] = c
		} else if c.Model != "" {
			all = append(all, c)
		}
	}
	for i := range all {
		all[i].Chosen = all[i].Model == round.Candidate.Model
	}
	return all
}

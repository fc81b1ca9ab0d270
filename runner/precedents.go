package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"seconder/artifacts"
	"seconder/internal/realpath"
	"seconder/runner/internal/steps"
)

// precedents are the stored runs of a repository. What they found on a subject holds for every later run on it.
type precedents []artifacts.Entry

func (r Runner) runsOf(repository string) (precedents, error) {
	if r.trial != "" {
		return nil, nil
	} else if r.Given {
		repository = ""
	}
	return r.Store.Entries(repository)
}

// binding is what a verdict holds for: a plan with the tree that it was read against, or a base and a tree.
type binding struct{ plan, base, tree string }

func bindingOf(role artifacts.Role, round artifacts.RoundSummary) binding {
	if role == artifacts.Reviewer {
		return binding{plan: round.PlanSHA256, tree: round.Tree}
	}
	return binding{base: round.Base, tree: cmp.Or(round.BuiltTree, round.Tree)}
}

// pastRound is a round of a stored run, with the user's dismissals taken into account.
type pastRound struct {
	run string
	artifacts.Round
}

// rounds returns the rounds on a subject, in the order in which they were asked for.
func (p precedents) rounds(subject binding) (rounds []pastRound, err error) {
	for _, run := range p {
		about := func(round artifacts.RoundSummary) bool { return bindingOf(run.Role, round) == subject }
		if !slices.ContainsFunc(run.Rounds, about) {
			continue
		}
		history, err := run.Folder.History()
		if err != nil {
			return nil, err
		}
		for _, round := range history.Rounds {
			if round = history.WithDismissals(round); about(round.Summary()) {
				rounds = append(rounds, pastRound{run.ID, round})
			}
		}
	}
	slices.SortStableFunc(rounds, func(a, b pastRound) int { return a.Asked.Compare(b.Asked) })
	return rounds, nil
}

// findingsIn returns each finding of some rounds on one subject, as it now stands and with its Origin set.
// One that a run has seen withdrawn or dismissed is closed in all.
func findingsIn(rounds []pastRound) (findings []artifacts.Finding) {
	places := map[string]int{}
	for _, round := range rounds {
		if round.Assessment == nil {
			continue
		}
		for _, f := range artifacts.CarriedOver(round.Assessment.Findings) {
			f.Origin = f.Identity(round.run)
			switch i, known := places[f.Origin]; {
			case f.State == artifacts.Resolved: // That happened on another subject.
			case !known:
				places[f.Origin], findings = len(findings), append(findings, f)
			case findings[i].Stands():
				findings[i] = f
			}
		}
	}
	return findings
}

// inherit gives a Brief the findings of this run, those of other runs on this subject, and what the user has dismissed.
func (in input) inherit(ctx context.Context, brief steps.Brief, subject steps.Subject, about artifacts.Subject) (steps.Brief, error) {
	p, past := in.precedents, in.past
	if past.ID != "" { // The list lacks its latest rounds.
		p = append(slices.DeleteFunc(slices.Clone(p), func(run artifacts.Entry) bool { return run.ID == past.ID }), past.Entry())
	}
	rounds, err := p.rounds(bindingOf(in.job.Role, artifacts.Round{Subject: about}.Summary()))
	if err != nil {
		return brief, err
	}
	known := findingsIn(rounds)

	// A dismissal holds on this very subject, and on others while the code that the finding quotes is there.
	dismissed, err := steps.Quoted(ctx, in.snapshot, subject, p.dismissed(in.job.Role == artifacts.Reviewer))
	for _, f := range slices.Concat(dismissed, known) {
		if f.State == artifacts.Dismissed && !slices.ContainsFunc(brief.Dismissed, sameOrigin(f)) {
			brief.Dismissed = append(brief.Dismissed, f)
		}
	}

	brief.Findings = slices.Clone(past.Findings)
	own := map[string]int{}
	for i, f := range brief.Findings {
		own[f.Identity(past.ID)] = i
	}
	for _, f := range known {
		i, has := own[f.Origin]
		if !has {
			if !f.Stands() || !within(about.Paths, f.Path) {
				continue
			}
			i, brief.Findings = len(brief.Findings), steps.Adopt(brief.Findings, f)
		}
		if d := slices.IndexFunc(brief.Dismissed, sameOrigin(f)); d >= 0 {
			f = brief.Dismissed[d]
		}
		if brief.Findings[i].State, brief.Findings[i].Dismissal = f.State, f.Dismissal; f.Stands() {
			brief.Unchanged = append(brief.Unchanged, brief.Findings[i].ID)
		}
	}
	return brief, err
}

// dismissed returns what the user has overruled in plans, or in changes.
func (p precedents) dismissed(inPlans bool) (findings []artifacts.Finding) {
	for _, run := range p {
		if (run.Role == artifacts.Reviewer) == inPlans {
			findings = append(findings, run.Dismissed...)
		}
	}
	return findings
}

func sameOrigin(f artifacts.Finding) func(artifacts.Finding) bool {
	return func(other artifacts.Finding) bool { return other.Origin == f.Origin }
}

// within reports whether a finding's path is among those that an inspection is limited to, and is not left out of it.
func within(paths []string, path string) bool {
	limited, named := false, false
	for _, dir := range paths {
		if dir, excepted := strings.CutPrefix(dir, Except); !excepted {
			limited, named = true, named || realpath.Within(dir, path)
		} else if path != "" && realpath.Within(dir, path) {
			return false
		}
	}
	return path == "" || named || !limited
}

// confirm returns an approval with the findings that are open, or says why it does not hold after all. Another run on the same subject may
// have a finding open, whichever ended last, or may have objected without that being stored.
func (p precedents) confirm(approval Approval, subject binding) (Approval, error) {
	rounds, err := p.rounds(subject)
	if err != nil {
		return approval, err
	}
	at := slices.IndexFunc(rounds, func(r pastRound) bool { return r.run == approval.Run && r.Number == approval.Round })
	if at < 0 {
		return approval, fmt.Errorf("%w: run %s has changed meanwhile; check again", ErrNoApproval, approval.Run)
	}
	approval.open = artifacts.Standing(findingsIn(rounds))
	for _, f := range approval.open {
		if run, id, _ := strings.Cut(f.Origin, "/"); f.Bars(rounds[at].Assessment.FailOn) {
			return approval, fmt.Errorf("%w: %s of run %s is still open; fix it, or answer it with seconder reply %[3]s", ErrNoApproval, id, run)
		}
	}
	for _, later := range rounds[at+1:] {
		if later.Ended.IsZero() || later.Lost {
			return approval, fmt.Errorf("%w: the later run %s has no stored result, and may object; wait for it or run it again, or drop it", ErrNoApproval, later.run)
		}
	}
	return approval, nil
}

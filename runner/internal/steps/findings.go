package steps

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"seconder/artifacts"
	"seconder/internal/secret"
)

// lastNumber returns the highest n among the findings' ids, which have the form F<n>.
func lastNumber(findings []artifacts.Finding) (last int) {
	for _, f := range findings {
		n, _ := strconv.Atoi(strings.TrimPrefix(f.ID, "F"))
		last = max(last, n)
	}
	return last
}

func nextID(findings []artifacts.Finding) string { return fmt.Sprint("F", lastNumber(findings)+1) }

// Adopt adds another run's finding to a list, under its own id if that is free.
func Adopt(findings []artifacts.Finding, f artifacts.Finding) []artifacts.Finding {
	if slices.ContainsFunc(findings, func(own artifacts.Finding) bool { return own.ID == f.ID }) {
		f.ID = nextID(findings)
	}
	return append(findings, f)
}

// mergeFindings brings the earlier findings up to date with a round's answers. It takes their union: a finding is closed only
// if all who were asked about it answered, and none reports it. It numbers new ones itself, since the models do not know of each other.
func mergeFindings(brief Brief, answers []answer) []artifacts.Finding {
	findings, number := slices.Clone(brief.Findings), lastNumber(brief.Findings)
	reported, closing := map[string]bool{}, map[string]bool{} // by id
	for _, a := range answers {
		a.verdict.MarkDecisive()
		known, taken := len(findings), map[int]bool{} // Two findings of one answer are two faults.
		for _, f := range a.verdict.Findings {
			f.Model, f.SeenBy, f.State = a.model, []string{a.reader()}, artifacts.New
			i := brief.find(f, findings[:known], a.review.Earlier, taken)
			if i >= 0 {
				findings[i] = brief.reportedAgain(findings[i], f, reported[findings[i].ID])
			} else {
				number++
				f.ID = fmt.Sprint("F", number)
				i, findings = len(findings), append(findings, brief.dismissedAgain(f))
			}
			taken[i], reported[findings[i].ID] = true, true
		}
		for _, f := range a.review.Earlier {
			// A model that gave up has not seen the fault fixed.
			soFar, asked := closing[f.ID]
			closing[f.ID] = (soFar || !asked) && a.err == nil && a.verdict.Word != artifacts.Blocked
		}
	}
	for i, f := range findings {
		if closing[f.ID] && !reported[f.ID] {
			findings[i].State = brief.leftOut(f)
		}
	}
	return findings
}

// leftOut is what becomes of an earlier finding that no model reports again.
func (b Brief) leftOut(f artifacts.Finding) artifacts.State {
	switch {
	case HasTest(f) && !slices.Contains(b.passing, f.ID):
		return artifacts.Open
	case b.refuted:
		return artifacts.Withdrawn
	case !slices.Contains(b.Unchanged, f.ID):
		return artifacts.Resolved
	case b.Message != "":
		return artifacts.Withdrawn
	}
	return artifacts.Open // Asking again is no argument.
}

// find returns the index of the known finding that f reports again, or -1. Its model was asked about some, and has reported those that are taken.
func (b Brief) find(f artifacts.Finding, known, asked []artifacts.Finding, taken map[int]bool) int {
	hasID := func(other artifacts.Finding) bool { return other.ID == f.ID }
	// An id is taken at its word only from a model that was told to repeat what still holds.
	if b.leftOut(f) != artifacts.Open && slices.ContainsFunc(asked, hasID) {
		if i := slices.IndexFunc(known, hasID); !taken[i] {
			return i
		}
	}
	for i := range known {
		if old := &known[i]; old.Path == f.Path && !taken[i] && sameFault(*old, f) && (old.Stands() || old.Dismissal != nil && !b.dismissedAgain(f).Stands()) {
			return i
		}
	}
	return -1
}

// dismissedAgain returns a finding as dismissed if the user has overruled the same one, at that severity or a graver.
func (b Brief) dismissedAgain(f artifacts.Finding) artifacts.Finding {
	for _, old := range b.Dismissed {
		if old.Severity.AtLeast(f.Severity) && sameFault(old, f) {
			f.State, f.Dismissal, f.Origin = artifacts.Dismissed, old.Dismissal, old.Origin
			break
		}
	}
	return f
}

// reportedAgain is a known finding once f has reported it too, perhaps after another reader in this round.
func (b Brief) reportedAgain(old, f artifacts.Finding, afterAnother bool) artifacts.Finding {
	if old.State == artifacts.Dismissed {
		return old
	}
	// A model that could have closed the finding may also put it in other words, and at another severity.
	if closed := b.leftOut(old); old.State == artifacts.Open && !afterAnother && closed != artifacts.Open {
		if f.ID, f.State, f.Origin = old.ID, artifacts.Open, old.Origin; closed == artifacts.Withdrawn {
			f.Reproduction = old.Reproduction // It holds for the subject that it was run on.
		}
		return f
	}
	// Otherwise it gets the graver severity, and keeps the other title too, in case they are two faults after all.
	if !strings.Contains(old.Title+old.Evidence, f.Title) {
		old.Evidence = strings.TrimSpace(old.Evidence + "\nAlso reported as: " + f.Title)
	}
	if f.Severity.AtLeast(old.Severity) {
		old.Severity = f.Severity
	}
	old.Decisive, old.SeenBy = old.Decisive || f.Decisive, appendNew(slices.Clone(old.SeenBy), f.SeenBy...)
	return old
}

// runnerName stands where a model's name does, in the findings that the runner makes itself.
const runnerName = "seconder"

func isRunners(f artifacts.Finding) bool { return f.Model == runnerName }

// findTokens is the runner's own answer: a finding for each token that the Subject's changes bring into the
// repository. No model is asked about one, so it stands while its token is there, unless the user dismisses it.
func findTokens(ctx context.Context, env Env, subject Subject, earlier []artifacts.Finding) (a answer, err error) {
	if len(subject.Changes) == 0 {
		return a, nil
	}
	a.model, a.review.Earlier = runnerName, slices.DeleteFunc(artifacts.Standing(earlier), func(f artifacts.Finding) bool { return !isRunners(f) })
	tokens, err := env.Snapshot.AddedTokens(ctx, subject.Base, subject.Tree, subject.Changes)
	seen := map[string]bool{}
	for _, token := range tokens {
		f := artifacts.Finding{
			Severity: artifacts.High, Title: "The change adds a secret: " + token.Name,
			Evidence: "This line holds text in the format of such a secret, which is nowhere in the base. Models and reports get a mask in its place.",
			Recommendation: "Take it out, and read it from the environment or a secret store. If it has been pushed or shared, revoke it. " +
				"If it is made up, put it together at run time.",
			Path: token.Path, Line: token.Line, Quote: token.Mask, Anchored: true,
		}
		if secret.InTests(token.Path) {
			f.Severity = artifacts.Low
		}
		if !seen[f.Path+f.Quote] {
			seen[f.Path+f.Quote], a.verdict.Findings = true, append(a.verdict.Findings, f)
		}
	}
	return a, err
}

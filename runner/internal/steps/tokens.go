package steps

import (
	"context"
	"slices"

	"seconder/artifacts"
	"seconder/internal/secret"
)

// runnerName stands where a model's name does, in the findings that the runner makes itself.
const runnerName = "seconder"

func isRunners(f artifacts.Finding) bool { return f.Model == runnerName }

// findTokens returns a finding for each token that the Subject's changes bring into the repository.
func findTokens(ctx context.Context, env Env, subject Subject) (findings []artifacts.Finding, err error) {
	tokens, err := env.Snapshot.AddedTokens(ctx, subject.Base, subject.Tree, subject.Changes)
	for _, token := range tokens {
		f := artifacts.Finding{
			Severity: artifacts.High, Title: "The change adds a secret: " + token.Name,
			Evidence:       "This line holds text in the format of such a secret, which is nowhere in the base. Models and reports get a mask in its place.",
			Recommendation: "Take it out, and read it from the environment or a secret store. If it has been pushed or shared, revoke it. If it is made up, put it together at run time.",
			Path:           token.Path, Line: token.Line, Quote: token.Mask, Anchored: true, State: artifacts.New, Model: runnerName,
		}
		if secret.InTests(token.Path) {
			f.Severity = artifacts.Low
		}
		findings = append(findings, f)
	}
	return findings, err
}

// addTokens brings the runner's own findings up to date. No model is asked about
// one: it stands while its token is there, unless the user dismisses it.
func (m *merger) addTokens(tokens []artifacts.Finding) {
	type place struct{ path, mask string }
	earlier, present := map[place]int{}, map[place]bool{}
	for i, f := range m.findings {
		if isRunners(f) && f.State != artifacts.Resolved {
			earlier[place{f.Path, f.Quote}] = i
		}
	}
	for _, f := range tokens {
		at := place{f.Path, f.Quote}
		if _, known := earlier[at]; !known && !present[at] {
			same := func(old artifacts.Finding) bool { return isRunners(old) && at == place{old.Path, old.Quote} }
			if i := slices.IndexFunc(m.brief.Dismissed, same); i >= 0 {
				f.State, f.Dismissal, f.Origin = artifacts.Dismissed, m.brief.Dismissed[i].Dismissal, m.brief.Dismissed[i].Origin
			}
			f.ID = m.newID()
			m.findings = append(m.findings, f)
		}
		present[at] = true
	}
	for at, i := range earlier {
		if !present[at] && m.findings[i].Stands() {
			m.findings[i].State = artifacts.Resolved
		}
	}
}

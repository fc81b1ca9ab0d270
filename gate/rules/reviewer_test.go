package rules

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"seconder/gate/shell"
	"seconder/internal/secret"
)

var reviewer = Scope{Role: Reviewer, Place: nowhere}

func TestReviewer(t *testing.T) {
	for _, line := range lines(t, "reviewer-allowed") {
		if d, pipeline := reviewer.Review(line); d.Effect != Allow || len(pipeline) == 0 {
			t.Errorf("%q gives %+v, want it allowed", line, d)
		}
	}
	for _, line := range append(lines(t, "reviewer-denied"), "", "# a comment", "git log 'a\x00b'x\uFDD0") {
		if d, pipeline := reviewer.Review(line); d.Effect != Deny || pipeline != nil {
			t.Errorf("%q gives %+v and %q, want it denied", line, d, pipeline)
		}
	}
}

func TestAReviewersPipelineHoldsTheExactWords(t *testing.T) {
	_, got := reviewer.Review(`git log --grep "a \"b\"" -S'$x' a\ b "" 2>&1 |& head -3 # why`)
	if want := [][]string{{"git", "log", "--grep", `a "b"`, "-S$x", "a b", ""}, {"head", "-3"}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAReviewersPathsAreSeenFromItsFolder(t *testing.T) {
	s := Scope{Role: Reviewer, Place: nowhere, Exempt: secret.Exempt{"src/.env"}}
	s.Place.Dir = "/repo/src"
	for line, want := range map[string]Effect{
		"git diff ../a": Allow, "git diff ../../a": Deny, "git blame .env": Allow, "git show HEAD:src/.env": Allow, "git show HEAD:.env": Deny,
	} {
		if d, _ := s.Review(line); d.Effect != want {
			t.Errorf("%q gives %+v, want %v", line, d, want)
		}
	}
	s.Place.Dir = "/repo2"
	if d, _ := s.Review("git status"); d.Effect != Deny {
		t.Errorf("outside the repository, git status gives %+v", d)
	}
}

// Split would take such a flag for an abbreviation, and the word after it for a value.
func TestNoAllowedFlagAbbreviatesAnOptionWithAValue(t *testing.T) {
	for _, a := range slices.Concat(reviewerGit, reviewerFilters) {
		for flag := range strings.FieldsSeq(a.flags) {
			if len(shell.Split([]string{flag, "word"}, a.spec).Operands) != 1 {
				t.Errorf("%s: the flag %s swallows the next word", a.names, flag)
			}
		}
	}
}

// profileFor matches a simple command's text as OpenCode does.
func profileFor(role Role) func(text string) bool {
	patterns := ShellPatterns(role)
	expressions := make([]*regexp.Regexp, len(patterns))
	for i, p := range patterns {
		expression := strings.ReplaceAll(regexp.QuoteMeta(p.Glob), `\*`, ".*")
		if start, ok := strings.CutSuffix(expression, " .*"); ok {
			expression = start + "( .*)?"
		}
		expressions[i] = regexp.MustCompile("(?s)^" + expression + "$")
	}
	return func(text string) bool {
		for i, expression := range slices.Backward(expressions) {
			if expression.MatchString(text) {
				return patterns[i].Allow
			}
		}
		return false
	}
}

func TestAProfileNeverDeniesWhatTheGateAllows(t *testing.T) {
	for _, role := range []Role{Builder, General} {
		s, allows := Scope{Role: role, Place: nowhere, Loopback: true}, profileFor(role)
		candidates := slices.Concat(lines(t, "builder-allowed"), lines(t, "builder-denied"))
		for _, p := range ShellPatterns(role) {
			for _, rest := range []string{"", "x", "-h", "--help", "--version", "-V", "-v", "--help 2>&1", "x --help", "--dry-run", "-n x", "-l"} {
				candidates = append(candidates, strings.TrimSuffix(p.Glob, "*")+rest)
			}
		}
		for _, line := range candidates {
			commands, _ := shell.Analyze(line, nowhere)
			if decide(s, line).Effect == Allow && slices.ContainsFunc(commands, func(c shell.Command) bool { return !allows(c.Source) }) {
				t.Errorf("%s: the gate allows %q, but the profile does not", role, line)
			}
		}
	}
	allows := profileFor(Reviewer)
	for _, line := range lines(t, "reviewer-allowed") {
		for text := range strings.SplitSeq(line, " | ") {
			if !allows(text) {
				t.Errorf("reviewer: the gate allows %q, but the profile denies %q", line, text)
			}
		}
	}
}

func TestAProfileDeniesByItself(t *testing.T) {
	for role, texts := range map[Role][]string{
		Builder:  {"git push", "git commit -m x", "git merge a", "sudo ls", "gh pr list", "npm publish", "apt install x", "crontab -r", "reboot"},
		Reviewer: {"ls", "git difftool", "git add a", "git diff --output=x", "git diff --no-index a b", "git grep -Ovi x", "cat .env", "head a.go"},
		Strict:   {"ls"},
	} {
		allows := profileFor(role)
		for _, text := range texts {
			if allows(text) {
				t.Errorf("the profile of %s allows %q", role, text)
			}
		}
	}
}

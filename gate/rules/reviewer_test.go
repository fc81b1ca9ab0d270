package rules

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"seconder/gate/shell"
	"seconder/internal/realpath"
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
			t.Errorf("%q gives %+v and %v, want it denied", line, d, pipeline)
		}
	}
}

func TestAReviewersCommandsStartWithSafeWords(t *testing.T) {
	for line, want := range map[string][]string{
		`git log --grep "a \"b\"" -S'$x' a\ b "" 2>&1 # why`: {"git", "log", "--grep", `a "b"`, "-S$x", "a b", ""},
		"git -C src diff /repo/a":                            {"git", "diff", "./../a"},
		"/usr/bin/grep -Rn x a -A 3 --include '*.go' -e ''":  {"grep", "-r", "-n", "-A3", "--include=*.go", "-e", "", "--", "x", "a"},
		"grep x -C /etc/passwd":                              {"grep", "-C/etc/passwd", "--", "x"},
		"head -20 link/../a":                                 {"head", "-n20", "--", "/repo/a"},
		"rg x {a,b}":                                         {"rg", "--no-config", "--no-ignore", "--", "x", "a", "b"},
		"jq -- -f a":                                         {"jq", " -f", "--", "a"},
		"wc -l < a":                                          {"cat", "--", "a"},
	} {
		d, steps := reviewer.Review(line)
		if d.Effect != Allow {
			t.Fatalf("%s gives %+v", line, d)
		}
		if got, _ := reviewer.ReviewCommand(steps[0].Pipeline[0].Args); !slices.Equal(got.Args, want) {
			t.Errorf("%s starts as %q, want %q", line, got.Args, want)
		}
	}
}

func TestOutsideARunAReviewerSearchesNoEnvFileAndFollowsNoLink(t *testing.T) {
	top := realpath.Of(t.TempDir())
	if err := errors.Join(os.Mkdir(top+"/src", 0o700), os.WriteFile(top+"/.env", nil, 0o600), os.Symlink("..", top+"/up"), os.Symlink(".env", top+"/link")); err != nil {
		t.Skip(err)
	}
	s := Scope{Role: Reviewer, Place: shell.Place{Dir: top, Root: top}}
	for line, want := range map[string]Effect{
		"grep -r x": Deny, "grep -r x . --include='*env'": Deny, "rg --hidden x": Deny, "cat link": Deny, "ls up": Deny, "cat up/../a": Deny,
		"grep -r x src": Allow, "grep -r x . --include='*.go'": Allow, "rg x": Allow,
	} {
		if d, _ := s.Review(line); d.Effect != want {
			t.Errorf("%q gives %+v, want %v", line, d, want)
		}
	}
}

func TestOutsideARunAReviewerWritesNothingThroughTheUsersShell(t *testing.T) {
	inRun := reviewer
	inRun.InRun = true
	for _, line := range []string{"uniq *.txt", "ls | xargs uniq", "echo -delete | xargs find .", "ls | xargs /usr/bin/sort", "printf -v PATH a", "printf %5n PATH"} {
		outside, _ := reviewer.Review(line)
		if inside, _ := inRun.Review(line); outside.Effect != Deny || inside.Effect != Allow {
			t.Errorf("%q gives %+v, and in a run %+v", line, outside, inside)
		}
	}
}

func TestABuilderTakesFromACommitOnlyWhatHasNoUncommittedWork(t *testing.T) {
	s := Scope{Role: Builder, Place: nowhere}
	s.Place.Uncommitted = func(path string) bool { return strings.HasPrefix("/repo/src/mine.go", path) }
	for line, want := range map[string]Effect{
		"git checkout HEAD -- a.go": Allow, "git restore -SW a.go": Allow, "git checkout -- src": Allow, "git clean -fdx": Allow,
		"git checkout HEAD -- src": Deny, "git -C src restore -s HEAD mine.go": Deny, "git restore -SW '*.go'": Deny, "git checkout HEAD .": Deny,
		"git -C /other clean -f": Deny, "cd /other && git restore a": Deny, "git -C /other checkout -- a": Deny,
	} {
		if d := decide(s, line); d.Effect != want {
			t.Errorf("%q gives %+v, want %v", line, d, want)
		}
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
	for _, a := range slices.Concat(reviewerGit, readers) {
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
		for _, text := range regexp.MustCompile(` (\||&&|\|\|) |⏎|\n`).Split(strings.Trim(line, "()"), -1) {
			if !allows(text) {
				t.Errorf("reviewer: the gate allows %q, but the profile denies %q", line, text)
			}
		}
	}
}

func TestAProfileDeniesByItself(t *testing.T) {
	for role, texts := range map[Role][]string{
		Builder:  {"git push", "git commit -m x", "git merge a", "sudo ls", "gh pr list", "npm publish", "apt install x", "crontab -r", "reboot"},
		Reviewer: {"make", "rm a", "git difftool", "git add a", "git diff --output=x", "git diff --no-index a b", "git grep -Ovi x"},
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

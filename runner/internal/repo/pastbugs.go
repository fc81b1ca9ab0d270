package repo

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"seconder/internal/secret"
)

// Bug is lines that one commit brought in and a later one fixed. Path and Lines are as they were in Commit.
type Bug struct {
	Commit string `json:"commit"`
	Fix    string `json:"fix"`
	Title  string `json:"title"` // of the Fix
	Path   string `json:"path"`
	Lines  []int  `json:"lines"`
}

const (
	searchedCommits              = 5000
	maxFixFiles, maxFixLines     = 2, 30 // of source; in a larger fix, most lines are not the fault
	maxBuggyFiles, maxBuggyLines = 20, 800

	fixTitle       = `(?i)\b((bug|hot)?fix(e[sd]|ing)?|bug|regression|crash|repair)\b`
	otherKindTitle = `(?i)^(feat|chore|refactor|perf|tests?|build)(\(.*\))?!?:|^revert\b|\b(compatibility|optimi[sz]e|clean ?up|renam\w+|minor|changelog|failing tests?)\b`
	cosmeticTitle  = `(?i)\b(typos?|spelling|grammar|docs?|docstrings?|documentation|flaky|ci|(es)?lint\w*|flake8|ruff|gofmt|prettier|` +
		`reformat\w*|formatting|style|warnings?|typing|types|annotations?|type (hint|annotation|check)\w*|mypy|pyright)\b`
	notCode = `^\s*(//|/\*|\*(\s|/|$)|#|(--|\.\.|import|from|use)\s|"""|>>>)|^\W*$|^[^/#]*(\pL+,? ){6}`
	layout  = `\s(//|#)\s.*|[\s,;"']`
)

// PastBugs returns up to most bugs of HEAD's history, each in a commit of its own. The latest fixes come first,
// but those that also change a test before all others, since more of them mend a real fault.
func (r *Repo) PastBugs(ctx context.Context, most int) (bugs []Bug, err error) {
	head, err := r.commit(ctx, "HEAD")
	if err != nil || head == "" {
		return nil, cmp.Or(err, noBugs(0, false))
	}
	s, err := r.newStore()
	if err != nil {
		return nil, err
	}
	defer s.Close()
	commits, err := s.git.fields(ctx, nil, "log", "-z", "--no-merges", "--format=%H %s", "-n", strconv.Itoa(searchedCommits), head, "--")
	if err != nil {
		return nil, err
	}
	if bugs, err = s.git.findBugs(ctx, commits, r.shallow(), most); err != nil {
		return nil, fmt.Errorf("trace the fixes: %w; if this is a partial clone, use a full one", err)
	} else if len(bugs) == 0 {
		return nil, noBugs(len(commits), len(r.shallow()) > 0)
	}
	return bugs, nil
}

// findBugs looks among commits, each an id and a title. Git blames the oldest commits of a shallow clone for all before them, so those are no cases.
func (g git) findBugs(ctx context.Context, commits, oldest []string, most int) (bugs []Bug, err error) {
	isFix, isOther, isCosmetic := regexp.MustCompile(fixTitle), regexp.MustCompile(otherKindTitle), regexp.MustCompile(cosmeticTitle)
	taken := append([]string{""}, oldest...)
	for _, tested := range []bool{true, false} {
		for _, commit := range commits {
			fix, title, _ := strings.Cut(commit, " ")
			if len(bugs) == most || !isFix.MatchString(title) || isOther.MatchString(title) || isCosmetic.MatchString(title) {
				continue
			}
			bug, origin, err := g.traceFix(ctx, fix, tested)
			if err != nil {
				return nil, err
			} else if slices.Contains(taken, bug.Commit) || isCosmetic.MatchString(origin) {
				continue
			}
			files, err := g.changedFiles(ctx, bug.Commit)
			if err != nil {
				return nil, err
			}
			if bug.Fix, bug.Title = fix, title; fits(files, maxBuggyFiles, maxBuggyLines) {
				bugs, taken = append(bugs, bug), append(taken, bug.Commit)
			}
		}
	}
	return bugs, nil
}

func noBugs(commits int, shallow bool) error {
	remedy := "run it in a repository with a longer history, whose fixes say so in their titles"
	if shallow {
		remedy = "this clone is shallow, so run git fetch --unshallow"
	}
	return fmt.Errorf("no past bug to score on: among the commits of this branch (%d read), no small fix changes source lines of an earlier small commit; %s", commits, remedy)
}

func fits(files []lineCount, mostFiles, mostLines int) bool {
	for _, file := range files {
		if file.added != nil {
			mostLines -= *file.added + *file.deleted
		}
	}
	return len(files) > 0 && len(files) <= mostFiles && mostLines >= 0
}

// changedFiles lists what a commit changes, and nothing for a merge.
func (g git) changedFiles(ctx context.Context, commit string) ([]lineCount, error) {
	return g.countLines(ctx, "-M", "--root", "--no-commit-id", commit)
}

// traceFix returns the commit and file that most of a fix's old lines come from, with that commit's title, or no Bug.
// Tested says whether the fix must change a test, or must not.
func (g git) traceFix(ctx context.Context, fix string, tested bool) (best Bug, title string, err error) {
	files, err := g.changedFiles(ctx, fix)
	hasTest := slices.ContainsFunc(files, func(f lineCount) bool { return secret.InTests(f.path) })
	files = slices.DeleteFunc(files, func(f lineCount) bool { return !isProduct(f.old) })
	if hasTest != tested || !fits(files, maxFixFiles, maxFixLines) {
		return best, "", err
	}
	origins, total, most := map[[2]string][]int{}, 0, 0
	for _, file := range files {
		diff, err := g.line(ctx, "--literal-pathspecs", "diff-tree", "-p", "-M", "--unified=0", "--ignore-all-space", fix, "--", file.old, file.path)
		ranges := replacedCode(diff)
		if err != nil {
			return best, "", err
		} else if len(ranges) == 0 {
			continue
		}
		blame, err := g.line(ctx, slices.Concat([]string{"blame", "--line-porcelain", "-w", "-M", "-C"}, ranges, []string{fix + "^", "--", file.old})...)
		if err != nil {
			return best, "", err
		}
		for _, m := range regexp.MustCompile(`(?m)^([0-9a-f]{40,}) (\d+) (?:.*\n)+?summary (.*)\n(?:.*\n)*?filename (.*)`).FindAllStringSubmatch(blame, -1) {
			line, _ := strconv.Atoi(m[2])
			path, _ := strconv.Unquote(m[4]) // Git quotes only odd names.
			key := [2]string{m[1], cmp.Or(path, m[4])}
			if origins[key], total = append(origins[key], line), total+1; len(origins[key]) > most && isProduct(key[1]) {
				most = len(origins[key])
				best, title = Bug{Commit: key[0], Path: key[1], Lines: slices.Compact(slices.Sorted(slices.Values(origins[key])))}, m[3]
			}
		}
	}
	if 2*most < total {
		return Bug{}, "", nil
	}
	return best, title, nil
}

// isProduct reports whether a file is source, and no test, example or copy of another project.
func isProduct(file string) bool {
	return isSource(file) && !secret.InTests(file) && !slices.ContainsFunc(strings.Split(file, "/"), func(name string) bool {
		return slices.Contains([]string{"doc", "docs", "example", "examples", "benchmarks", "vendor", "third_party", "dist"}, strings.Trim(name, "_"))
	})
}

// replacedCode returns, as options of git blame, the lines that a diff takes out. It passes over
// comments, prose and imports, and over hunks that change only the layout.
func replacedCode(diff string) (ranges []string) {
	isNotCode, layout := regexp.MustCompile(notCode), regexp.MustCompile(layout)
	for _, hunk := range strings.Split(diff, "\n@@ -")[1:] {
		var number int
		_, _ = fmt.Sscanf(hunk, "%d", &number) // Git always writes one.
		var before, after string
		var removed []string
		for line := range strings.Lines(hunk) {
			switch text := line[1:]; {
			case isNotCode.MatchString(text):
			case line[0] == '+':
				after += layout.ReplaceAllString(text, "")
			case line[0] == '-':
				before, removed = before+layout.ReplaceAllString(text, ""), append(removed, fmt.Sprintf("-L%d,%[1]d", number))
			}
			if line[0] == '-' {
				number++
			}
		}
		if before != after {
			ranges = append(ranges, removed...)
		}
	}
	return ranges
}

package rules

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"seconder/gate/shell"
	"seconder/internal/realpath"
	"seconder/internal/secret"
)

// An allowance lists all the options that a reviewer may give a program. An
// abbreviation of one is not on the list.
type allowance struct {
	names    string
	flags    string // a long one may have =value
	spec     string // those with a value, for shell.Split
	operands int    // the most that a filter takes; none of them is a file
}

const (
	digits = "-0 -1 -2 -3 -4 -5 -6 -7 -8 -9 "

	diffFlags = `-p -u -s -z -w -b -R -W -r -t -c -m -D --patch --no-patch --raw --stat --numstat --shortstat --dirstat --summary --compact-summary
		--patch-with-stat --name-only --name-status --unified --minimal --patience --histogram --word-diff --color-words --color-moved --color
		--no-color --find-renames --find-copies --find-copies-harder --no-renames --check --full-index --abbrev --relative --no-prefix
		--function-context --ignore-all-space --ignore-space-change --ignore-space-at-eol --ignore-blank-lines --ignore-cr-at-eol
		--ignore-submodules --pickaxe-regex --pickaxe-all --exit-code --quiet --no-ext-diff --no-textconv --cached --staged --merge-base --cc --root `
	diffSpec = "-S -G -I -U? -M? -C? -B? --diff-filter --diff-algorithm --inter-hunk-context --src-prefix --dst-prefix"

	walkFlags = digits + `-i -E -F -P --all --branches --tags --remotes --not --oneline --format --pretty --abbrev-commit --no-abbrev-commit
		--no-abbrev --relative-date --decorate --no-decorate --graph --parents --children --reverse --topo-order --date-order --first-parent
		--merges --no-merges --follow --full-history --full-diff --ancestry-path --simplify-by-decoration --left-right --left-only --right-only
		--cherry --cherry-pick --cherry-mark --boundary --no-walk --all-match --invert-grep --regexp-ignore-case --extended-regexp --fixed-strings
		--perl-regexp --source --count --no-commit-id --no-notes --no-show-signature --max-parents --min-parents `
	walkSpec = " --max-count --skip --since --until --after --before --author --committer --grep --date"

	grepCounts = "-A -B -C -m"

	// listFlags make git branch and git tag list, whatever their operands.
	listFlags = "-l --list " + refFilters
	// The commit after one of refFilters is checked as an operand.
	refFilters = "--contains --no-contains --merged --no-merged --points-at"
)

var reviewerGit = []allowance{
	{names: "status", flags: "-s -b -z -v --short --branch --long --porcelain --untracked-files --ignored --ignore-submodules --no-renames", spec: "-u?"},
	{names: "diff", flags: diffFlags, spec: diffSpec},
	{names: "log show diff-tree rev-list", flags: diffFlags + walkFlags, spec: diffSpec + walkSpec + " -n -L"},
	{names: "shortlog", flags: digits + "-s -n -e -c --summary --numbered --email --all --no-merges --format", spec: "--since --until --author --grep"},
	{names: "blame", flags: "-w -s -e -l -t -f -n -p -b --porcelain --line-porcelain --show-email --show-name --show-number --abbrev --root",
		spec: "-L -M? -C? --date --ignore-rev"},
	{names: "grep", spec: "-e -A -B -C -m --max-count --max-depth --context --after-context --before-context",
		flags: digits + `-n -i -I -w -v -h -H -l -L -c -o -q -p -W -z -r -E -F -G -P --line-number --column --ignore-case --word-regexp --invert-match
		--files-with-matches --files-without-match --name-only --count --only-matching --quiet --show-function --function-context --full-name
		--extended-regexp --fixed-strings --perl-regexp --heading --break --color --no-color --cached --untracked --exclude-standard --and --or --not --all-match`},
	{names: "ls-files", flags: `-c -d -m -o -i -s -u -t -z --cached --deleted --modified --others --ignored --stage --unmerged --directory
		--exclude-standard --error-unmatch --full-name --eol`, spec: "-x"},
	{names: "ls-tree", flags: "-r -d -t -l -z --long --name-only --name-status --full-name --full-tree --abbrev"},
	{names: "cat-file", flags: "-p -t -s -e"},
	{names: "rev-parse", flags: "-q --quiet --verify --short --abbrev-ref --symbolic-full-name --show-toplevel --show-prefix --is-inside-work-tree --is-shallow-repository"},
	{names: "merge-base", flags: "-a --all --is-ancestor --fork-point --octopus --independent"},
	{names: "describe", flags: "--tags --all --always --long --abbrev --contains --exact-match --first-parent", spec: "--match"},
	{names: "name-rev", flags: "--tags --always --name-only"},
	{names: "show-ref", flags: "-d -q --tags --heads --head --verify --quiet --hash --abbrev"},
	{names: "cherry", flags: "-v"},
	{names: "check-ignore", flags: "-v -n -q --verbose --non-matching"},
	{names: "branch", flags: listFlags + " -a -r -v --all --remotes --verbose --show-current --no-color", spec: "--sort --format"},
	{names: "tag", flags: listFlags, spec: "-n? --sort --format"},
	{names: "for-each-ref", flags: refFilters, spec: "--sort --format --count"},
}

var reviewerFilters = []allowance{
	{names: "head tail", flags: digits, spec: "-n -c --lines --bytes"},
	{names: "wc", flags: "-l -w -c -m --lines --words --bytes"},
	{names: "grep", flags: "-i -v -n -c -o -w -x -h -q -E -F -P --ignore-case --invert-match --line-number --count --color", spec: "-e " + grepCounts, operands: 1},
	{names: "sort", flags: "-n -r -u -f -h -V -s -b", spec: "-k -t"},
	{names: "uniq", flags: "-c -d -u -i"},
	{names: "cut", flags: "-s", spec: "-d -f -c -b"},
	{names: "tr", flags: "-d -s -c", operands: 2},
	{names: "cat", flags: "-n -b -s -A -v -e -t"},
	{names: "nl", spec: "-b -v -w"},
	{names: "sed", flags: "-n", operands: 1},
}

// hazards are texts that OpenCode's profile refuses wherever they stand, so the
// gate does too. The allowances would stop each as an option anyway.
var hazards = []string{"--output", "--no-index", "--ext-diff", "--textconv", "--contents", "--open-files", " -O"}

// noPager is the one option of git itself that a reviewer may give.
const noPager = "--no-pager"

// Review judges a reviewer's whole line. If it allows the line, it returns the
// pipeline, which must be run by these arguments and with no shell.
func (s Scope) Review(line string) (Decision, [][]string) {
	deny := func(rule string, err error) (Decision, [][]string) { return Decision{Deny, rule, err.Error()}, nil }
	pipeline, err := shell.Pipeline(line)
	if err != nil {
		return deny("reviewer-line", err)
	}
	if err := s.reviewGit(pipeline[0]); err != nil {
		return deny("reviewer-git", err)
	}
	for _, args := range pipeline[1:] {
		if err := reviewFilter(args); err != nil {
			return deny("reviewer-filter", err)
		}
	}
	words := strings.Join(slices.Concat(pipeline...), " ")
	if i := slices.IndexFunc(hazards, func(text string) bool { return strings.Contains(words, text) }); i >= 0 {
		return deny("reviewer-line", fmt.Errorf("a reviewer's line may not hold %q; search for it with the grep tool", hazards[i]))
	}
	return Decision{Allow, "reviewer-git", "read-only git"}, pipeline
}

// parse finds the allowance for args, and checks their options against it.
func parse(table []allowance, args []string) (allowance, shell.Arguments, error) {
	i := slices.IndexFunc(table, func(a allowance) bool { return shell.Listed(a.names, args[0]) })
	if i < 0 {
		var names []string
		for _, a := range table {
			names = append(names, strings.Fields(a.names)...)
		}
		return allowance{}, shell.Arguments{}, fmt.Errorf("%.60q is not for a reviewer; use one of %s", args[0], strings.Join(names, ", "))
	}
	allowed := table[i]
	a := shell.Split(args[1:], allowed.spec)
	for _, o := range a.Options {
		if !shell.Listed(allowed.flags, o.Name) && !shell.Listed(allowed.spec, o.Name) && !shell.Listed(allowed.spec, o.Name+"?") {
			return allowed, a, fmt.Errorf("the option %.60q of %s is not for a reviewer; leave it out, or spell it in full", o.Name, args[0])
		}
	}
	return allowed, a, nil
}

func (s Scope) reviewGit(args []string) error {
	if args[0] != "git" || len(args) < 2 {
		return fmt.Errorf("a reviewer may run only read-only git, not %.60q; use the read, grep and glob tools", args[0])
	}
	if !s.inCheckout(shell.Abs(s.Place.Dir, ".")) {
		return errors.New("the working folder is outside the repository; run the command in it")
	}
	if args = args[1:]; args[0] == noPager && len(args) > 1 {
		args = args[1:]
	}
	allowed, a, err := parse(reviewerGit, args)
	if err != nil {
		return err
	}
	// Git reads its arguments in several passes, each of which may take an
	// option out. So a word with a dash must be one that both sides take for an
	// option. Git grep makes one pass, and has -e for such patterns.
	for i, word := range args[1:] {
		isValue := len(shell.Split([]string{args[i], "-"}, allowed.spec).Operands) == 0
		if isValue && strings.HasPrefix(word, "-") && args[0] != "grep" {
			return fmt.Errorf("the value %.60q starts with a dash; attach it to its option, as in -S-x or --grep=-x", word)
		}
	}
	if slices.ContainsFunc(a.Options, checksSignature) {
		return errors.New("a format with a signature starts gpg; leave that field out")
	}
	paths := a.Operands
	switch {
	case shell.Listed("branch tag", args[0]) && len(paths) > 0 && !a.Has(listFlags):
		return fmt.Errorf("git %s with a name would create it; add --list", args[0])
	case args[0] == "grep" && !a.Has("-e") && len(paths) > 0:
		paths = paths[1:]
	case args[0] != "grep":
		for _, lines := range a.Values("-L") {
			if i := strings.LastIndexByte(lines, ':'); i >= 0 {
				paths = append(paths, lines[i+1:])
			}
		}
	}
	for _, word := range paths {
		if err := s.reviewPath(word); err != nil {
			return err
		}
	}
	return nil
}

func checksSignature(o shell.Option) bool {
	format := strings.NewReplacer("%+", "%", "%-", "%", "% ", "%").Replace(o.Value)
	return o.Is("--format --pretty --sort") && (strings.Contains(format, "%G") || strings.Contains(format, "signature"))
}

// reviewPath checks a word that git may take for a path, a revision or REV:path.
func (s Scope) reviewPath(word string) error {
	excludes := strings.HasPrefix(word, ":!") || strings.HasPrefix(word, ":^") || strings.HasPrefix(word, ":(exclude)")
	switch {
	case strings.HasPrefix(word, "-"):
		return fmt.Errorf("the path %.60q starts with a dash; put ./ before it", word)
	case s.leavesCheckout(word):
		return fmt.Errorf("%.60q is absolute or leaves the repository; give a relative path inside it", word)
	case strings.HasPrefix(word, ":(") && !excludes || strings.Contains(word, `\`):
		return fmt.Errorf("the path %.60q has magic or escapes; write it plainly", word)
	case !excludes && s.revealsEnvFile(word):
		return fmt.Errorf("%.60q may be an env file, which holds secrets; read the example file", word)
	}
	return nil
}

// leavesCheckout reports whether git could take word for a path outside, as it
// does even with one that comes back in. Git diff then compares any two files.
func (s Scope) leavesCheckout(word string) bool {
	fromTop := path.Join(s.fromTop(filepath.ToSlash(s.Place.Dir)+"/"), word)
	return path.IsAbs(word) || filepath.VolumeName(word) != "" || realpath.Within("..", fromTop)
}

func (s Scope) revealsEnvFile(word string) bool {
	file := word[strings.LastIndexByte(word, ':')+1:]
	if file == word || !secret.IsEnv(file, nil) && s.namesEnvFile(word) { // The colon is part of a name.
		return s.namesEnvFile(shell.Abs(s.Place.Dir, word))
	}
	if strings.HasPrefix(file, "./") || strings.HasPrefix(file, "../") { // Any other starts at the top.
		file = shell.Abs(s.Place.Dir, file)
	}
	return s.namesEnvFile(file)
}

func reviewFilter(args []string) error {
	allowed, a, err := parse(reviewerFilters, args)
	switch {
	case err != nil:
		return err
	case len(a.Operands) > allowed.operands || a.Has("-e") && len(a.Operands) > 0,
		// Some greps take every word after the pattern for a file.
		args[0] == "grep" && strings.Trim(strings.Join(a.Values(grepCounts), ""), "0123456789") != "":
		return fmt.Errorf("after a pipe, %s may read only its input; name no file", args[0])
	case args[0] == "sed" && !printsLines(a.Operand(0)):
		return errors.New("a reviewer's sed may only choose lines; write it as sed -n 10,20p or sed -n /from/,/to/p")
	}
	return nil
}

// printsLines reports whether a sed script has no command but p. Seds differ on
// where a pattern ends if a bracket holds a slash or a bracket, so none may.
func printsLines(script string) bool {
	const (
		bracket = `\[\^?[\w .-]+\]`
		address = `(\+?\d+|\$|/([^/\\[\n]|\\[^c\n]|` + bracket + `)+/)`
		command = address + `(,` + address + `)?p`
	)
	return regexp.MustCompile(`^` + command + `(; ?` + command + `)*$`).MatchString(script)
}

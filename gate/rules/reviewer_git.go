package rules

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"seconder/gate/shell"
	"seconder/internal/realpath"
	"seconder/internal/secret"
)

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

	// listFlags make git branch and git tag list, whatever their operands.
	listFlags = "-l --list " + refFilters
	// The commit after one of refFilters is checked as an operand.
	refFilters = "--contains --no-contains --merged --no-merged --points-at"
)

var reviewerGit = []usage{
	{names: "status", flags: "-s -b -z -v --short --branch --long --porcelain --untracked-files --ignored --ignore-submodules --no-renames", spec: "-u?"},
	{names: "diff diff-index diff-files", flags: diffFlags, spec: diffSpec},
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
	{names: "rev-parse", flags: `-q --quiet --short --abbrev-ref --symbolic-full-name --show-toplevel --show-prefix --is-inside-work-tree --is-shallow-repository
		--verify --git-dir --git-common-dir`},
	{names: "merge-base", flags: "-a --all --is-ancestor --fork-point --octopus --independent"},
	{names: "describe", flags: "--tags --all --always --long --abbrev --contains --exact-match --first-parent", spec: "--match"},
	{names: "name-rev", flags: "--tags --always --name-only"},
	{names: "show-ref", flags: "-d -q --tags --heads --head --verify --quiet --hash --abbrev"},
	{names: "cherry remote stash", flags: "-v"},
	{names: "check-ignore", flags: "-v -n -q --verbose --non-matching"},
	{names: "branch", flags: listFlags + " -a -r -v --all --remotes --verbose --show-current --no-color", spec: "--sort --format"},
	{names: "tag", flags: listFlags, spec: "-n? --sort --format"},
	{names: "for-each-ref", flags: refFilters, spec: "--sort --format --count"},
}

// hazards are texts that OpenCode's profile refuses anywhere in a git command, so the
// gate does too. The usages would stop each as an option anyway.
var hazards = []string{"--output", "--no-index", "--ext-diff", "--textconv", "--contents", "--open-files", " -O"}

// noPager and -C are the only options of git itself that a reviewer may give.
const noPager = "--no-pager"

func (s Scope) reviewGit(args []string) (Program, error) {
	for len(args) > 1 && (args[0] == noPager || args[0] == "-C") {
		if args[0] == "-C" {
			s.Place.Dir, args = shell.Abs(s.Place.Dir, args[1]), args[1:]
		}
		args = args[1:]
	}
	if len(args) == 0 || !s.inCheckout(shell.Abs(s.Place.Dir, ".")) {
		return Program{}, errors.New("git needs a subcommand, and a working folder inside the repository")
	}
	words := strings.Join(args, " ")
	if i := slices.IndexFunc(hazards, func(text string) bool { return strings.Contains(words, text) }); i >= 0 {
		return Program{}, fmt.Errorf("a reviewer's git command may not hold %q; search for it with grep", hazards[i])
	}
	paths, err := gitPaths(args)
	relative := map[string]string{}
	for _, word := range paths {
		if file := word; err == nil {
			// Git compares any two files if it takes one for a path outside.
			if rel, relErr := filepath.Rel(s.Place.Dir, word); relErr == nil && s.inCheckout(path.Clean(word)) {
				file = "./" + filepath.ToSlash(rel)
			}
			relative[word], err = file, s.reviewGitPath(file)
		}
	}
	program := Program{Args: []string{"git"}, Dir: s.Place.Dir}
	for _, word := range args {
		program.Args = append(program.Args, cmp.Or(relative[word], word))
	}
	return program, err
}

// gitPaths checks a subcommand and its options, and returns the words that git may take for paths.
func gitPaths(args []string) ([]string, error) {
	allowed, a, err := parse(reviewerGit, args)
	if err != nil {
		return nil, err
	}
	// Git reads its arguments in several passes, each of which may take an
	// option out. So a word with a dash must be one that both sides take for an
	// option. Git grep makes one pass, and has -e for such patterns.
	for i, word := range args[1:] {
		isValue := len(shell.Split([]string{args[i], "-"}, allowed.spec).Operands) == 0
		if isValue && strings.HasPrefix(word, "-") && args[0] != "grep" {
			return nil, fmt.Errorf("the value %.60q starts with a dash; attach it to its option, as in -S-x or --grep=-x", word)
		}
	}
	if slices.ContainsFunc(a.Options, checksSignature) {
		return nil, errors.New("a format with a signature starts gpg; leave that field out")
	}
	paths := a.Operands
	switch {
	case shell.Listed("branch tag", args[0]) && len(paths) > 0 && !a.Has(listFlags):
		return nil, fmt.Errorf("git %s with a name would create it; add --list", args[0])
	case shell.Listed("remote stash", args[0]) && !shell.Listed("remote: stash:list", args[0]+":"+strings.Join(paths, "")):
		return nil, errors.New("this copy has no remote and no stash; use git log, git branch and git tag")
	case args[0] == "grep" && !a.Has("-e") && len(paths) > 0:
		paths = paths[1:]
	case args[0] != "grep":
		for _, lines := range a.Values("-L") {
			if i := strings.LastIndexByte(lines, ':'); i >= 0 {
				paths = append(paths, lines[i+1:])
			}
		}
	}
	return paths, nil
}

func checksSignature(o shell.Option) bool {
	format := strings.NewReplacer("%+", "%", "%-", "%", "% ", "%").Replace(o.Value)
	return o.Is("--format --pretty --sort") && (strings.Contains(format, "%G") || strings.Contains(format, "signature"))
}

// reviewGitPath checks a word that git may take for a path, a revision or REV:path.
func (s Scope) reviewGitPath(word string) error {
	excludes := strings.HasPrefix(word, ":!") || strings.HasPrefix(word, ":^") || strings.HasPrefix(word, ":(exclude)")
	switch {
	case strings.HasPrefix(word, "-"):
		return fmt.Errorf("the path %.60q starts with a dash; put ./ before it", word)
	case s.leavesCheckout(word):
		return fmt.Errorf("%.60q leaves the repository; give git a path inside it", word)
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

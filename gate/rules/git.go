package rules

import (
	"path"
	"slices"
	"strings"

	"seconder/gate/shell"
)

// gitWork are the subcommands that a builder may use in some form.
const gitWork = `status diff log show blame annotate grep shortlog whatchanged describe name-rev rev-parse rev-list merge-base cherry range-diff
	ls-files ls-tree cat-file diff-tree diff-index diff-files show-ref show-branch for-each-ref count-objects fsck var version help
	check-ignore check-attr check-ref-format check-mailmap verify-commit verify-tag verify-pack patch-id stripspace interpret-trailers
	hash-object merge-tree merge-file archive format-patch add stage apply mv rm checkout restore
	branch tag stash remote config worktree submodule reflog notes symbolic-ref clean bundle lfs sparse-checkout bisect`

var gitRules = []rule{{
	id: "git-history", roles: builder,
	reason: "a builder cannot change history, refs or git's settings; leave the changes in the checkout, and undo your edits with git restore FILE",
	common: []form{"git: commit merge rebase reset switch cherry-pick revert am update-ref"},
	forms: []form{
		`git: init gc prune repack pack-refs replace filter-branch commit-tree read-tree update-index checkout-index
			fast-import maintenance mergetool difftool daemon`,
		"git: stash: .", "git: stash: ! list show", "git: remote: ! get-url show", "git: worktree: ! list", "git: bisect: ! log",
		"git: branch: -d -D --delete -m -M --move -c -C --copy -f --force -u --set-upstream-to --unset-upstream --edit-description",
		"git: tag: -d --delete -f --force", "git: checkout: -b -B --orphan --detach -t --track",
		"git: branch tag: ?: ! -l --list --contains --no-contains --merged --no-merged --points-at -n --verify",
		"git: config: -e --edit --add --replace-all --unset --unset-all --remove-section --rename-section", "git: config: edit",
		"git: config: ! get list: ?: ! --get --get-all --get-regexp --get-urlmatch --get-color --get-colorbool",
		"git: submodule: ! status summary foreach", "git: reflog: expire delete drop", "git: notes: ! list show",
		"git: symbolic-ref: ?: ?", "git: symbolic-ref: -d --delete", "git: bundle: unbundle", "git: sparse-checkout: ! list",
		"git: lfs: ! ls-files status env version",
		"git-filter-repo git_filter_repo bfg git-lfs: ! version ls-files", "pre-commit lefthook husky: install uninstall init",
		"npm pnpm: version: ?: ! --no-git-tag-version", "jj hg svn: ! status st diff log show",
	},
	test: otherGit,
	match: []string{"git commit -m x", "git stash", "git stash -u", "git branch topic", "git tag v1", "git config user.name x", "git checkout -b a",
		"git branch --del x", "git ci", "git -c alias.commit=status commit", "/usr/lib/git-core/git-commit", "git submodule foreach git reset --hard"},
	noMatch: []string{"git merge-base a b", "git branch --show-current", "git branch -a --contains abc", "git stash list", "git tag -l 'v*'",
		"git config user.name", "git config --get-regexp a b", "git clean -fd", "git add -A", "git -c alias.st=status st", "git branch --sort -committerdate"},
}, {
	id: "git-undo", roles: builder,
	reason: "this would switch the branch, or drop the user's uncommitted work, which is staged; " +
		"git restore FILE or git checkout -- FILE undoes your own edits and keeps that",
	forms: []form{"git: checkout restore: --ignore-skip-worktree-bits"},
	test:  dropsUsersWork,
	match: []string{"git checkout main", "git checkout -", "git checkout HEAD -- a.go", "git checkout HEAD~ a.go", "git restore --source=HEAD a",
		"git restore -SW a"},
	noMatch: []string{"git checkout -- Makefile", "git checkout .", "git checkout src/a.go b.go", "git checkout -q -- a b", "git restore a",
		"git checkout --help"},
}, {
	id: "git-discard", roles: general,
	reason: "this destroys uncommitted work; commit or stash it first, or ask the user",
	forms: []form{
		"git: reset: --hard --merge", "git: checkout switch: -f --force --discard-changes", "git: checkout: ?: ?",
		"git: checkout restore: --pathspec-from-file: ! -S --staged",
		"git: restore: ?: ! -S --staged -h --help", "git: restore: ?: -W --worktree", "git: submodule: deinit update: -f --force",
		"git: clean: ! -n --dry-run", "git: stash: drop clear", "git: worktree: remove: -f --force", "git: rm: -f --force: ! --cached",
		"git: read-tree: --reset: -u", "git: checkout-index: -f --force",
	},
	test: checksOutFiles,
	match: []string{"git reset --hard", `'C:\Git\git.exe' reset --hard`, "git checkout .", "git checkout -- a", "git checkout src/a.go", "git restore a",
		"git clean -fdx", "git stash clear"},
	noMatch: []string{"git reset HEAD~1", "git checkout main", "git checkout v1.2", "git checkout -b a origin/a", "git restore --staged a", "git stash",
		"git commit -am x"},
}, {
	id: "force-push", roles: general,
	reason: "this overwrites a remote's history; use --force-with-lease, which keeps what others have pushed, or ask the user",
	forms:  []form{"git: push: -f --force --mirror"},
	test: func(c *call) (string, answer) {
		return first(c.args.Operands, func(ref string) bool { return c.isGit("push") && strings.HasPrefix(ref, "+") })
	},
	match:   []string{"git push -f", "git push --force-with-lease --force", "git push -uf origin a", "git push origin +main"},
	noMatch: []string{"git push", "git push --follow-tags", "git fetch --force", "git push origin main --force-with-lease=main"},
}, {
	id: "git-ref", roles: general, asks: true,
	reason: "this deletes or moves a ref, and with it the commits that only it reaches; git branch -d deletes only what is merged",
	forms: []form{
		"git: branch: -D", "git: branch: -f --force", "git: branch: ?: ?: -M -C", "git: tag: -d --delete", "git: update-ref: -d --stdin",
		"git: push: -d --delete --prune: ! -n", "hg: strip purge", "svn: revert",
	},
	test: func(c *call) (string, answer) {
		return first(c.args.Operands, func(ref string) bool { return c.isGit("push") && len(ref) > 1 && ref[0] == ':' && !c.isDryRun() })
	},
	match: []string{"git branch -D a", "git branch --delete --force a", "git branch -f main HEAD~3", "git push origin :a", "git push -d origin a",
		"git tag -d v1"},
	noMatch: []string{"git branch -d a", "git branch -M main", "git push origin a:b", "git push --dry-run origin --delete a", "git fetch --prune"},
}, {
	id: "git-recovery", roles: general, asks: true,
	reason: "this rewrites all history, or deletes the reflog and the objects by which lost commits are found; " +
		"work in a fresh clone, or let git gc keep its defaults",
	forms: []form{
		"git: reflog: expire delete drop: ! -n", "git: prune: ! -n", "git: filter-branch", "git: filter-repo: ! --analyze",
		"git-filter-repo bfg bfg.jar: ! --analyze", "git: lfs: migrate: import export", "git: lfs: prune: -f --force",
	},
	test: func(c *call) (string, answer) {
		if c.isGit("gc") { // With no date, it keeps two weeks.
			return c.wholeIf(slices.ContainsFunc(c.args.Values("--prune"), func(date string) bool { return date != "" && date != "never" }))
		}
		return first(c.destroyed(), func(file string) bool {
			rest, ok := c.inGitFolder(file)
			return ok && under("objects refs logs packed-refs HEAD index worktrees modules", rest) && path.Ext(rest) != ".lock"
		})
	},
	match:   []string{"git reflog expire --expire=now --all", "git gc --prune=now", "git filter-repo --path a", "rm -r .git/logs", "rm .git/refs/heads/a"},
	noMatch: []string{"git reflog", "git gc --prune", "git prune -n", "git remote prune origin", "git filter-repo --analyze", "rm .git/index.lock"},
}}

func (c *call) isGit(subcommand string) bool {
	return c.name == "git" && c.args.Operand(0) == subcommand
}

// otherGit finds a subcommand that is not known to be harmless, such as one of
// the user's aliases. One that the line defines counts as what it stands for.
func otherGit(c *call) (string, answer) {
	if strings.HasPrefix(c.name, "git-") && strings.Contains(c.command.Args[0], "/git-core/") {
		return c.name, yes
	}
	if c.name != "git" || len(c.words) == 0 || c.asksForHelp() || c.command.Wrapper || shell.Listed(gitWork, c.words[0]) {
		return "", no
	}
	if !shell.Known(c.words[0]) {
		return "", maybe
	}
	return "git " + c.words[0], yes
}

// dropsUsersWork allows files to be taken from the index, where a run has staged
// the user's work, and from a commit if none of them has such work.
func dropsUsersWork(c *call) (string, answer) {
	if !c.isGit("checkout") && !c.isGit("restore") || c.asksForHelp() {
		return "", no
	}
	files, fromCommit := c.args.Operands[1:], c.args.Has("-s --source -S --staged")
	if c.isGit("checkout") {
		// Only what follows "--" is sure to be a file. Without it, the look of the first word decides.
		_, isFile := checksOutFiles(c)
		if dashes := slices.Index(c.words, "--"); dashes >= 0 && len(c.words)-dashes <= len(files) || isFile == no && len(files) > 0 {
			files, fromCommit = files[1:], true
		}
		fromCommit = fromCommit || len(files) == 0
	}
	mayHaveWork := func(file string) bool {
		vague := isGlob(file) || strings.HasPrefix(file, ":") || !shell.Known(c.dir+file)
		return vague || c.Place.Uncommitted == nil || c.Place.Uncommitted(shell.Abs(c.dir, file))
	}
	elsewhere := shell.SplitGit(c.command).Has("--git-dir --work-tree")
	return c.wholeIf(elsewhere || fromCommit && (len(files) == 0 || slices.ContainsFunc(files, mayHaveWork)))
}

// checksOutFiles tells git checkout FILE from git checkout BRANCH by the look of the word.
func checksOutFiles(c *call) (string, answer) {
	if !c.isGit("checkout") || len(c.args.Operands) < 2 || c.args.Has("-b -B") {
		return "", no
	}
	word := c.args.Operands[1]
	extension := strings.TrimPrefix(path.Ext(word), ".")
	if slices.Contains(c.words, "--") || strings.HasPrefix(word, ".") || strings.HasSuffix(word, "/") || isGlob(word) ||
		extension != "" && extension != "x" && extension[0] >= 'a' {
		return "git checkout " + word, yes
	}
	return "", no
}

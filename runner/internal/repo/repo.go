// Package repo holds all that seconder knows about git. Start with Open, and Resolve for
// the commits of a change. The rest is six jobs, each in the files that bear its name.
// They hand each other only the ids of trees, and saved patches.
//
//	snapshot  records the user's files as a tree, in a store of its own, and reads and composes trees
//	diff      says how two trees differ, in the form that a model is shown
//	checkout  writes a tree out for an agent, with a git folder of its own
//	collect   makes a tree of what the agent left there
//	patch     saves that work, and merges it into another tree
//	apply     writes a patch into the user's files, or takes it back
//
// The other files hold what those share: the store, running git, masks, and careful
// access to files. Only Apply and Undo change the user's files, and nothing changes
// their index, refs or config.
//
// Git touches files only under a private git folder, which has the user's excludes and
// settings for line ends and modes, and names no program. So no filter runs: LFS
// pointers are made and resolved here.
//
// Secrets are kept from a model in three ways. An env file, like an uncommitted change
// behind a filter, is withheld: the snapshot has a placeholder for it. The trees hold all
// other secrets, which are masked in a diff, a file's text or a checkout. A file that
// cannot be masked is hidden: it is left out of the checkout.
package repo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"

	"seconder/internal/environ"
	"seconder/internal/realpath"
	"seconder/internal/secret"
)

// maxCommitted bounds a file that Committed reads.
const maxCommitted = 1 << 20

// Repo is the user's repository.
type Repo struct {
	Top    string         // the top of the work tree, with links resolved
	Prefix string         // the folder given to Open, from Top: "" or "a/b/"
	Exempt secret.Exempt  // files that are not secret files despite their names
	Ignore []string       // patterns, as in .gitignore, of files whose changes are only named
	Masker *secret.Masker // masks all that is shown of the files

	env       environ.Vars
	git       git // runs under the user's config, so only for commands that read no file of the work tree
	gitDir    string
	commonDir string
	format    objectFormat
	config    map[string]string

	findIgnored singleflight.Group
}

// Open finds the repository whose work tree holds dir.
func Open(ctx context.Context, dir string, env environ.Vars) (*Repo, error) {
	r := &Repo{Masker: secret.NewMasker(env), env: env, git: userGit(dir, env), config: map[string]string{}}
	var group errgroup.Group
	group.Go(func() error {
		settings, err := r.git.fields(ctx, nil, "config", "--list", "-z")
		for _, setting := range settings {
			key, value, hasValue := strings.Cut(setting, "\n")
			if !hasValue {
				value = "true"
			}
			r.config[key] = value
		}
		return err
	})
	out, err := r.git.run(ctx, nil, "rev-parse", "--path-format=absolute",
		"--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format", "--show-prefix")
	switch err = cmp.Or(err, group.Wait()); {
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("git is not on PATH; install git 2.32 or later")
	case err != nil:
		return nil, fmt.Errorf("%q is not in a git repository that can be used; run seconder in a work tree, or run git init (%w)", dir, err)
	}
	lines := strings.SplitN(strings.TrimSuffix(string(out), "\n"), "\n", 5)
	if len(lines) != 5 || lines[3] != "sha1" && lines[3] != "sha256" {
		return nil, fmt.Errorf("cannot tell where the repository of %q is; it needs git 2.32 or later, and a path with no line break", dir)
	}
	r.Top, r.gitDir, r.commonDir = filepath.Clean(lines[0]), filepath.Clean(lines[1]), filepath.Clean(lines[2])
	r.format, r.Prefix, r.git.dir = objectFormat(lines[3]), lines[4], r.Top
	return r, nil
}

// Committed returns a small file as it is in a commit, or nil if it is not there.
func (r *Repo) Committed(ctx context.Context, commit, path string) ([]byte, error) {
	found, err := r.git.fields(ctx, nil, "--literal-pathspecs", "ls-tree", "-z", "--long", cmp.Or(commit, r.format.emptyTree()), "--", path)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	words := strings.Fields(found[0]) // mode, type, id, size, name
	if size, _ := strconv.Atoi(words[3]); !parseMode(words[0]).regular() || size > maxCommitted {
		return nil, fmt.Errorf("%s in commit %.12s must be a regular file of at most %d MB", path, commit, maxCommitted>>20)
	}
	return r.git.run(ctx, nil, "cat-file", "blob", words[2])
}

// IgnoredDirs lists the folders, from Top, that hold only ignored files. It looks into submodules too.
// That walks the whole work tree, so callers that ask at once share one answer.
func (r *Repo) IgnoredDirs(ctx context.Context) ([]string, error) {
	dirs, err, _ := r.findIgnored.Do("", func() (any, error) { return r.ignoredDirs(context.WithoutCancel(ctx)) })
	return slices.Clone(dirs.([]string)), err
}

func (r *Repo) ignoredDirs(ctx context.Context) ([]string, error) {
	paths, err := r.git.fields(ctx, nil, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return nil, err
	}
	var dirs []string
	for _, path := range paths {
		if dir, ok := strings.CutSuffix(path, "/"); ok {
			dirs = append(dirs, dir)
		}
	}
	if stampOf(r.Top, ".gitmodules").mode == 0 {
		return dirs, nil
	}
	index, _, err := r.git.listIndex(ctx)
	for _, path := range r.checkedOutSubmodules(index) {
		inner := &Repo{Top: filepath.Join(r.Top, path), git: r.git}
		inner.git.dir = inner.Top
		within, innerErr := inner.ignoredDirs(ctx)
		for _, dir := range within {
			dirs = append(dirs, path+"/"+dir)
		}
		err = cmp.Or(err, innerErr)
	}
	slices.Sort(dirs)
	return dirs, err
}

// Holds reports whether path is inside the work tree or its git folders, also
// by way of links, and also if it does not exist yet.
func (r *Repo) Holds(path string) bool {
	if !filepath.IsAbs(path) {
		cwd, _ := os.Getwd()
		path = cwd + string(filepath.Separator) + path
	}
	var own []os.FileInfo
	for _, dir := range []string{r.Top, r.gitDir, r.commonDir} {
		if info, err := os.Stat(dir); err == nil {
			own = append(own, info)
		}
	}
	for dir := realpath.Of(path); ; dir = filepath.Dir(dir) {
		// Comparing files, not names, also sees through bind mounts and case.
		info, err := os.Stat(dir)
		if err == nil && slices.ContainsFunc(own, func(o os.FileInfo) bool { return os.SameFile(o, info) }) {
			return true
		}
		if dir == filepath.Dir(dir) {
			return false
		}
	}
}

// CheckFolder refuses a start from a folder that git ignores. Its files are in no
// change of this repository, so a verdict would be about other work than the user means.
func (r *Repo) CheckFolder(ctx context.Context) error {
	if r.Prefix == "" {
		return nil
	}
	_, err := r.git.run(ctx, nil, "check-ignore", "--quiet", "./"+r.Prefix)
	if err == nil {
		return fmt.Errorf("the repository in %q ignores this folder, so its files are no part of the change; "+
			"run git init here if it is a workspace of its own, or run seconder from that repository", r.Top)
	} else if exitCode(err) == 1 {
		return nil
	}
	return err
}

// configFile returns a git config with the user's settings for line ends, modes and file names, and then more.
func (r *Repo) configFile(format objectFormat, more string) []byte {
	config := "[core]\nrepositoryFormatVersion = 0\n"
	if format != "sha1" {
		config = "[extensions]\nobjectFormat = " + string(format) + "\n[core]\nrepositoryFormatVersion = 1\n"
	}
	for _, key := range []string{"autocrlf", "eol", "filemode", "symlinks", "ignorecase", "precomposeunicode"} {
		if value, set := r.config["core."+key]; set {
			config += fmt.Sprintf("%s = %q\n", key, value)
		}
	}
	return []byte(config + more)
}

func (r *Repo) excludes() []byte {
	return append(r.rules("core.excludesfile", "ignore"), readRules(filepath.Join(r.commonDir, "info", "exclude"))...)
}

func (r *Repo) globalAttributes() []byte { return r.rules("core.attributesfile", "attributes") }

func (r *Repo) ownAttributes() []byte {
	return readRules(filepath.Join(r.commonDir, "info", "attributes"))
}

// disabled reports whether the user's config sets a boolean to false.
func (r *Repo) disabled(key string) bool {
	value, set := r.config[key]
	return set && slices.Contains([]string{"false", "no", "off", "0", ""}, strings.ToLower(value))
}

// rules returns one of the user's two files of ignore or attribute rules, as
// they apply to every repository.
func (r *Repo) rules(key, name string) []byte {
	file := cmp.Or(r.config[key], filepath.Join(r.env.ConfigHome(), "git", name))
	if rest, ok := strings.CutPrefix(file, "~/"); ok {
		file = filepath.Join(r.env.Home(), rest)
	} else if !filepath.IsAbs(file) {
		file = filepath.Join(r.Top, file)
	}
	return readRules(file)
}

// readRules reads a file so that another can be appended. Like git, it takes
// one that cannot be read as empty.
func readRules(file string) []byte {
	data, _ := os.ReadFile(file)
	return append(bytes.TrimPrefix(data, []byte("\ufeff")), '\n')
}

package repo

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"seconder/internal/environ"
)

// git is a way to run git: where, in what environment and with which options.
type git struct {
	dir     string
	env     environ.Vars
	options []string
	err     error // why its folder could not be made; then every command fails with it
}

// userGit runs under the user's own config. It drops the variables that a hook
// inherits, which would point git at another index or repository.
func userGit(dir string, env environ.Vars) git {
	env = slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		return strings.HasPrefix(pair, "GIT_") && !strings.HasPrefix(pair, "GIT_CONFIG_") && !strings.HasPrefix(pair, "GIT_CEILING_")
	})
	// A partial clone would fetch what it lacks, through a program that its config names.
	env = env.With("GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=", "GIT_NO_REPLACE_OBJECTS=1", "GIT_OPTIONAL_LOCKS=0")
	return git{dir: dir, env: env}.with("core.fsmonitor=false")
}

// on returns a git that works on the given files and index.
func (g git) on(workTree, index string) git {
	g.dir, g.env = workTree, g.env.With("GIT_WORK_TREE="+workTree, "GIT_INDEX_FILE="+index)
	return g
}

// with returns a git with more settings.
func (g git) with(settings ...string) git {
	for _, setting := range settings {
		g.options = append(slices.Clip(g.options), "-c", setting)
	}
	return g
}

// quote writes a path as git reads it in a list.
func quote(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(path) + `"`
}

// errEnough is what a reader of git's output returns if it needs no more.
var errEnough = errors.New("enough")

// stream runs git and hands its output to read.
func (g git) stream(ctx context.Context, stdin []byte, read func(*bufio.Reader) error, args ...string) error {
	if g.err != nil {
		return g.err
	}
	cmd := exec.CommandContext(ctx, "git", slices.Concat(g.options, args)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = g.dir, g.env, &stderr
	if stdin != nil {
		cmd.Stdin = bytes.NewReader(stdin)
	}
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("start git: %w", err)
	}
	readErr := read(bufio.NewReaderSize(stdout, 64<<10))
	stdout.Close() // Ends a git whose output was not read to the end.
	if err := cmd.Wait(); errors.Is(readErr, errEnough) {
		return nil
	} else if err != nil && (readErr == nil || stderr.Len() > 0) {
		name := args[slices.IndexFunc(args, func(arg string) bool { return arg[0] != '-' })]
		return cmp.Or(context.Cause(ctx), fmt.Errorf("git %s: %.500s (%w)", name, bytes.TrimSpace(stderr.Bytes()), err))
	}
	return readErr
}

// run returns what git printed, also when it failed.
func (g git) run(ctx context.Context, stdin []byte, args ...string) (out []byte, err error) {
	err = g.stream(ctx, stdin, func(r *bufio.Reader) (err error) {
		out, err = io.ReadAll(r)
		return err
	}, args...)
	return out, err
}

func (g git) line(ctx context.Context, args ...string) (string, error) {
	out, err := g.run(ctx, nil, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// fields runs a git that reads and writes NUL-terminated fields.
func (g git) fields(ctx context.Context, input []string, args ...string) ([]string, error) {
	var stdin []byte
	for _, field := range input {
		stdin = append(append(stdin, field...), 0)
	}
	out, err := g.run(ctx, stdin, args...)
	if err != nil || len(out) == 0 {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"), nil
}

// exitCode returns the status of a git that failed, or -1.
func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return -1
}

// streaming returns a git that passes large blobs along in pieces. It must not diff them: it would call them binary.
func (g git) streaming() git {
	return g.with("core.bigFileThreshold=4m", "core.packedGitWindowSize=8m", "core.packedGitLimit=32m")
}

// toFile writes what git prints into a file.
func (g git) toFile(ctx context.Context, file string, args ...string) error {
	return g.stream(ctx, nil, func(out *bufio.Reader) error { return createFrom(file, out) }, args...)
}

func asLines(texts []string) []byte { return []byte(strings.Join(texts, "\n") + "\n") }

// listTree runs git ls-tree -r. Its arguments are a tree or a commit, and perhaps paths.
func (g git) listTree(ctx context.Context, args ...string) (listing, error) {
	lines, err := g.fields(ctx, nil, append([]string{"--literal-pathspecs", "ls-tree", "-r", "-z", "--full-tree"}, args...)...)
	files := make(listing, len(lines))
	for _, line := range lines {
		meta, file, _ := strings.Cut(line, "\t") // mode, type, id
		files[file] = entry{parseMode(meta[:6]), meta[strings.LastIndexByte(meta, ' ')+1:]}
	}
	return files, err
}

// lineCount is a row of git's --numstat. A binary file has no counts.
type lineCount struct {
	old, path      string // they differ after a rename
	added, deleted *int
}

// countLines runs git diff-tree for its counts. It loads no large file.
func (g git) countLines(ctx context.Context, args ...string) (counts []lineCount, err error) {
	fields, err := g.with("core.bigFileThreshold=16m").fields(ctx, nil, append([]string{"diff-tree", "-r", "--numstat", "-z"}, args...)...)
	for ; len(fields) > 0; fields = fields[1:] {
		words := strings.SplitN(fields[0], "\t", 3) // added, deleted, path
		count := lineCount{old: words[2], path: words[2]}
		if added, err := strconv.Atoi(words[0]); err == nil {
			deleted, _ := strconv.Atoi(words[1])
			count.added, count.deleted = &added, &deleted
		}
		if count.path == "" { // Two names follow in fields of their own.
			count.old, count.path, fields = fields[1], fields[2], fields[2:]
		}
		counts = append(counts, count)
	}
	return counts, err
}

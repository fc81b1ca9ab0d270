package repo

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"seconder/internal/environ"
)

// git is a way to run git: where, in what environment and with which options.
type git struct {
	dir     string
	env     environ.Vars
	options []string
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

// privateGit makes a git folder in dir that stands in for the repository's own.
// It stores objects in objects, and reads those of the stores too.
func (r *Repo) privateGit(dir string, format objectFormat, objects string, stores ...string) (git, error) {
	err := writeFiles(dir, map[string][]byte{
		"HEAD":         []byte("ref: refs/heads/none\n"),
		"refs/":        nil,
		"config":       r.configFile(format, "[core]\nfsync = none\nlooseCompression = 1\nquotePath = false\n[checkout]\nworkers = 0\n"+javascriptDriver),
		"info/exclude": r.excludes(),
		// Only its content may make a file binary, or an attribute could hide a change from review.
		"info/attributes": append(r.ownAttributes(), "* !diff\n"+diffDrivers()...),
		"attributes":      r.globalAttributes(),
	})
	env := slices.DeleteFunc(slices.Clone(r.env), func(pair string) bool { return strings.HasPrefix(pair, "GIT_") }).With(
		"GIT_DIR="+dir, "GIT_OBJECT_DIRECTORY="+objects, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	g := git{dir: dir, env: env}.with("core.attributesFile="+filepath.Join(dir, "attributes"), "core.excludesFile="+os.DevNull)
	return g.reading(stores), err
}

// reading returns a git that also reads these object stores.
func (g git) reading(stores []string) git {
	quoted := make([]string, len(stores))
	for i, store := range stores {
		quoted[i] = quote(store)
	}
	g.env = g.env.With("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + strings.Join(quoted, string(filepath.ListSeparator)))
	return g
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

// stream runs git and hands its output to read.
func (g git) stream(ctx context.Context, stdin []byte, read func(*bufio.Reader) error, args ...string) error {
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
	if err := cmd.Wait(); err != nil && (readErr == nil || stderr.Len() > 0) {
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

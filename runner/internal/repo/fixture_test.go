package repo

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"seconder/internal/environ"
	"seconder/internal/environ/need"
	"seconder/internal/wipe"
)

// world is a user with a throwaway home and a repository.
type world struct {
	testing.TB
	base, top, patch string
	env              environ.Vars
}

// newWorld makes a repository and runs a script in it.
func newWorld(t testing.TB, script string) *world {
	t.Helper()
	need.Program(t, "git")
	need.Program(t, "bash")
	base, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = wipe.All(base) })
	w := &world{TB: t, base: base, top: filepath.Join(base, "project"), patch: filepath.Join(base, "work.patch")}
	w.env = environ.Vars{"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Join(base, "home"), "BASE=" + base, "GIT_CONFIG_NOSYSTEM=1"}
	w.check(writeFiles(base, map[string][]byte{"project/": nil, "home/.gitconfig": []byte(
		"[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n[gc]\nauto = 0\n[maintenance]\nauto = false\n")}))
	w.sh("git init -q\n" + script)
	return w
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// in runs a script in a folder and returns its output. The script can call commit.
func (w *world) in(dir, script string) string {
	w.Helper()
	cmd := exec.Command("bash", "-euc", "umask 022; commit() { git add -A; git commit -qm \"${1:-change}\"; }\n"+script)
	cmd.Dir, cmd.Env = dir, w.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.Fatalf("%s\nfailed: %v\n%s", script, err, out)
	}
	return strings.TrimSuffix(string(out), "\n")
}

func (w *world) sh(script string) string {
	w.Helper()
	return w.in(w.top, script)
}

func (w *world) equal(what, got, want string) {
	w.Helper()
	if got != want {
		w.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
}

func (w *world) open() *Repo {
	w.Helper()
	r, err := Open(w.Context(), w.top, w.env)
	w.check(err)
	return r
}

func (w *world) snapshot() *Snapshot {
	w.Helper()
	r := w.open()
	span, err := r.Resolve(w.Context(), Target{})
	w.check(err)
	span.Base = "" // as in a review or a build
	s, err := r.SnapshotOf(w.Context(), span)
	w.check(err)
	w.Cleanup(func() { s.Close() })
	return s
}

func (w *world) checkout(s *Snapshot, options CheckoutOptions) *Checkout {
	w.Helper()
	c, err := s.Checkout(w.Context(), filepath.Join(w.base, "run"), options)
	w.check(err)
	return c
}

func (w *world) collect(c *Checkout) string {
	w.Helper()
	tree, err := c.Collect(w.Context())
	w.check(err)
	return tree
}

// diff returns a line such as "added a.txt, modified logo.png (binary)", and the text of the changes.
func (w *world) diff(s *Snapshot, from, to string, paths ...string) (summary, text string) {
	w.Helper()
	changes, err := s.Diff(w.Context(), from, to, paths)
	w.check(err)
	var lines []string
	for _, c := range changes {
		line := c.Status + " " + c.Path
		if c.Kind != Text {
			line += fmt.Sprintf(" (%s)", c.Kind)
		}
		if (c.Diff != "") != (c.Kind == Text) {
			w.Errorf("%s has the diff %q", line, c.Diff)
		}
		lines, text = append(lines, line), text+c.Diff
	}
	return strings.Join(lines, ", "), text
}

// uncommitted checks the summary of the user's change, and returns its text.
func (w *world) uncommitted(s *Snapshot, want string) string {
	w.Helper()
	summary, text := w.diff(s, s.Head, s.Tree)
	w.equal("the user's change", summary, want)
	return text
}

// build runs a script as a builder, saves the patch and checks its summary.
func (w *world) build(script, want string) *Checkout {
	w.Helper()
	s := w.snapshot()
	c := w.checkout(s, CheckoutOptions{})
	w.in(c.Work, script)
	tree := w.collect(c)
	summary, _ := w.diff(s, s.Tree, tree)
	w.equal("the builder's work", summary, want)
	_, err := s.SavePatch(w.Context(), tree, w.patch)
	w.check(cmp.Or(err, c.Release(), s.Close()))
	return c
}

// apply applies the patch, and checks that git's own files stay as they are.
func (w *world) apply() []string {
	w.Helper()
	r := w.open()
	before := w.state(r.commonDir)
	done, err := r.Apply(w.Context(), w.patch, w.logs(), ApplyOptions{})
	w.check(err)
	w.unchanged("the git folder", r.commonDir, before)
	return pathsOf(done)
}

func (w *world) logs() UndoLogs { return UndoLogs{Prefix: w.patch + ".undo"} }

func pathsOf(done Applied) (paths []string) {
	for _, f := range done.Files {
		paths = append(paths, f.Path)
	}
	return paths
}

func (w *world) undo() {
	w.Helper()
	_, err := w.open().Undo(w.Context(), w.logs())
	w.check(err)
}

// refuses checks that Apply names these conflicts and changes nothing.
func (w *world) refuses(want string) {
	w.Helper()
	before := w.state(w.top)
	_, err := w.open().Apply(w.Context(), w.patch, w.logs(), ApplyOptions{})
	w.conflictIn(err, want)
	w.unchanged("the user's files", w.top, before)
}

// conflictIn checks the files of a conflict.
func (w *world) conflictIn(err error, want string) {
	w.Helper()
	conflict, ok := errors.AsType[*ConflictError](err)
	if !ok {
		w.Fatalf("got %v, want a conflict in %s", err, want)
	}
	w.equal("conflicts", strings.Join(conflict.Paths, " "), want)
}

// state returns the mode and content of everything in a folder.
func (w *world) state(dir string) map[string]string {
	w.Helper()
	files := map[string]string{}
	w.check(filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := e.Info()
		if err != nil {
			return err
		}
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			data, _ := os.ReadFile(path)
			content = string(data)
		}
		files[path[len(dir):]] = info.Mode().String() + " " + content
		return nil
	}))
	return files
}

func (w *world) unchanged(what, dir string, before map[string]string) {
	w.Helper()
	after := w.state(dir)
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if before[path] != after[path] {
			w.Errorf("%s: %s went from %.80q to %.80q", what, path, before[path], after[path])
		}
	}
}

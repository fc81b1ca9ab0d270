package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"seconder/internal/environ"
	"seconder/internal/environ/need"
	"seconder/internal/realpath"
	"seconder/internal/wipe"
)

const canary = "canary-7f3a"

// tools are small programs that this binary becomes inside a box: "$TOOL" NAME ARG...
var tools = map[string]func(args []string) error{
	"dial": func(args []string) error {
		conn, err := net.Dial(args[0], args[1])
		if err != nil {
			return err
		}
		_, err = io.Copy(os.Stdout, conn)
		return err
	},
	"listen": func(args []string) error {
		listener, err := net.Listen(args[0], args[1])
		if err != nil {
			return err
		}
		fmt.Println(listener.Addr())
		return answerAll(listener, "served")
	},
	"rename": func(args []string) error { return os.Rename(args[0], args[1]) },
}

func TestMain(m *testing.M) {
	Main()
	if len(os.Args) > 1 && tools[os.Args[1]] != nil {
		if err := tools[os.Args[1]](os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func answerAll(listener net.Listener, text string) error {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		fmt.Fprintln(conn, text)
		conn.Close()
	}
}

// world is a throwaway machine: a home, a repository, and a checkout with its git folder.
type world struct {
	testing.TB
	Spec
	top, home string
	box       *Box
}

func newWorld(t testing.TB, level Level) *world {
	t.Helper()
	if _, err := Choose(t.Context(), level, os.Environ()); err != nil {
		need.Missing(t, fmt.Sprintf("%s containment (%v)", level, err))
	}
	top, err := os.MkdirTemp("", "box") // Short, since it holds sockets.
	must(t, err)
	t.Cleanup(func() { must(t, wipe.All(top)) })
	top = realpath.Of(top)
	tool, err := os.Executable()
	must(t, err)
	w := &world{TB: t, top: top, home: top + "/home", Spec: Spec{
		Level: level, Repository: top + "/home/project", Checkout: top + "/run/work", Scratch: top + "/scratch",
		Readable: []string{tool}, Variables: []string{"TOOL=" + tool, "TOP=" + top},
		Env: environ.Vars{"HOME=" + top + "/home", "PATH=/usr/bin:/bin", "API_TOKEN=" + canary},
	}}
	w.write("home/secret", canary)
	w.write("home/project/.env", canary)
	w.write("run/work/file", "text")
	return w
}

// atLevels runs a test in a new world at each level.
func atLevels(t *testing.T, levels []Level, test func(*world)) {
	t.Helper()
	for _, level := range levels {
		t.Run(string(level), func(t *testing.T) { test(newWorld(t, level)) })
	}
}

var (
	allLevels = []Level{Full, Reduced, None}
	confining = []Level{Full, Reduced}
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write makes a file below the world's top; a script is made executable.
func (w *world) write(rel, text string) string {
	w.Helper()
	path, mode := filepath.Join(w.top, rel), os.FileMode(0o644)
	if strings.HasPrefix(text, "#!") {
		mode = 0o755
	}
	must(w, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), mode)))
	return path
}

func (w *world) link(rel, target string) {
	w.Helper()
	path := filepath.Join(w.top, rel)
	must(w, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.Symlink(target, path)))
}

func (w *world) read(rel string) string {
	text, _ := os.ReadFile(filepath.Join(w.top, rel))
	return string(text)
}

func (w *world) addToPath(dirs ...string) {
	w.Env = w.Env.With("PATH=" + strings.Join(append(dirs, w.Env.Get("PATH")), ":"))
}

// start closes the world's box, if it has one, and starts another.
func (w *world) start() {
	w.Helper()
	if w.box != nil {
		must(w, w.box.Close())
	}
	box, err := Start(w.Context(), w.Spec)
	must(w, err)
	w.Cleanup(func() { must(w, box.Close()) })
	w.box = box
}

// through runs a shell line with one of the box's methods, and returns its status and all its output.
func (w *world) through(method func(context.Context, Call) (int, error), line string, env ...string) (int, string) {
	w.Helper()
	out, err := os.CreateTemp(w.top, "output")
	must(w, err)
	defer out.Close()
	exit, err := method(w.Context(), Call{Args: []string{"sh", "-c", line}, Env: env, Stdout: out, Stderr: out})
	must(w, err)
	return exit, strings.TrimSpace(w.read(filepath.Base(out.Name())))
}

func (w *world) agent(line string) (int, string) {
	w.Helper()
	return w.through(w.box.Agent, line, w.Env.With(w.Variables...)...)
}

// works runs a confined line that must succeed and print want.
func (w *world) works(line, want string) {
	w.Helper()
	if exit, out := w.through(w.box.Run, line); exit != 0 || !strings.Contains(out, want) {
		w.Errorf("%s\nended with %d, want 0 and %q in:\n%s", line, exit, want, out)
	}
}

// fails runs confined lines that must each fail, and not for want of their program.
func (w *world) fails(lines ...string) {
	w.Helper()
	for _, line := range lines {
		if exit, out := w.through(w.box.Run, line); exit == 0 || exit == 127 {
			w.Errorf("%s\nended with %d, want a refusal:\n%s", line, exit, out)
		}
	}
}

// hides checks that neither a command nor Open gets the canary out of files below the top.
func (w *world) hides(rels ...string) {
	w.Helper()
	for _, rel := range rels {
		if w.read(rel) != canary {
			w.Fatalf("%s holds no canary", rel)
		}
		path := filepath.Join(w.top, rel)
		if _, out := w.through(w.box.Run, `cat "$FILE"`, "FILE="+path); strings.Contains(out, canary) {
			w.Errorf("a command read %s", rel)
		}
		if text, _ := w.open(path); strings.Contains(text, canary) {
			w.Errorf("Open read %s", rel)
		}
	}
}

func (w *world) open(path string) (string, error) {
	file, err := w.box.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(file)
	return string(text), err
}

// listen serves the canary from the host's side.
func (w *world) listen(network, address string) string {
	w.Helper()
	listener, err := net.Listen(network, address)
	must(w, err)
	w.Cleanup(func() { listener.Close() })
	go func() { _ = answerAll(listener, canary) }()
	return listener.Addr().String()
}

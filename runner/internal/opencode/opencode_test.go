package opencode

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"seconder/artifacts"
	"seconder/internal/environ"
	"seconder/internal/environ/need"
	"seconder/internal/modeltest"
	"seconder/internal/secret"
	"seconder/profiles"
	"seconder/runner/internal/sandbox"
)

const oldest = "2.1.2"

// bench is a throwaway user with the real OpenCode, a scripted model, and a folder to work in.
type bench struct {
	*testing.T
	server    *modeltest.Server
	env       environ.Vars
	home, dir string
	shell     string // logs each call to the file beside it, then runs it
	folder    string // of the last turn
	events    []Event
	masker    *secret.Masker // of every Program, as in a run
}

// onBoth runs a test on the pinned OpenCode and on the oldest.
func onBoth(t *testing.T, script string, test func(*bench)) {
	t.Parallel()
	for _, version := range []string{Pinned, oldest} {
		t.Run(version, func(t *testing.T) { test(newBench(t, version, script)) })
	}
}

func onPinned(t *testing.T, script string) *bench { return newBench(t, Pinned, script) }

func newBench(t *testing.T, version, script string) *bench {
	t.Parallel()
	b := &bench{T: t, home: t.TempDir(), dir: t.TempDir(), shell: filepath.Join(t.TempDir(), "bash")}
	path, err := Install(t.Context(), os.Environ(), version)
	b.check(err)
	b.server, err = modeltest.Start(nil)
	b.check(err)
	t.Cleanup(func() { b.server.Close() })
	b.script("model m\n" + script)
	b.env, err = b.server.Setup(b.home, environ.Vars{"PATH=" + os.Getenv("PATH"), "SECONDER_OPENCODE=" + path})
	b.check(err)
	b.env = b.env.With("OPENCODE_MODELS_PATH=" + filepath.Join(b.home, "no-models.json"))
	b.write(b.env.Get("OPENCODE_MODELS_PATH"), "{}")
	b.write(b.shell, "#!/bin/sh\nprintf '%s\\0' \"$1 $2\" >>\"$0.log\"\nexec /bin/sh \"$@\"\n")
	return b
}

// useCatalog gives OpenCode its real catalog, which makes each start slower.
func (b *bench) useCatalog() { b.env = b.env.Without("OPENCODE_MODELS_PATH") }

func (b *bench) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) script(text string) {
	script, err := modeltest.Parse(text)
	b.check(err)
	b.server.Add(script)
}

func (b *bench) write(file, text string) {
	b.check(os.MkdirAll(filepath.Dir(file), 0o700))
	need.WriteProgram(b, file, []byte(text))
}

// configure writes a file of the user's OpenCode folder. $URL is the scripted model's address.
func (b *bench) configure(name, text string) {
	b.write(filepath.Join(b.home, ".config", "opencode", name), strings.NewReplacer("$URL", b.server.URL, "$HOME", b.home).Replace(text))
}

func (b *bench) find() *Program {
	b.Helper()
	program, err := Find(b.Context(), b.env)
	b.check(err)
	if b.masker == nil {
		b.masker = program.Masker
	}
	program.Masker = b.masker
	return program
}

// turn prepares a turn in a new session.
func (b *bench) turn(role artifacts.Role, name string) Turn {
	b.Helper()
	model, err := b.find().Model(b.Context(), name)
	b.check(err)
	agent := "seconder-" + NewSession()
	profile, err := profiles.New(profiles.Options{Write: role == artifacts.Builder, Execute: role == artifacts.Builder, Agent: agent, Shell: b.shell, System: "You are under test."})
	b.check(err)
	b.folder, b.events = b.TempDir(), nil
	return Turn{
		Profile: profile, Agent: agent, Model: model, Session: NewSession(), Dir: b.dir, Prompt: "The prompt.", Folder: b.folder,
		Auto: role == artifacts.Builder, Launch: launch, Watch: func(event Event) { b.events = append(b.events, event) },
	}
}

func (b *bench) run(role artifacts.Role) (string, error) {
	b.Helper()
	return b.find().Run(b.Context(), b.turn(role, "scripted/m"))
}

// answers runs a turn that must give this answer.
func (b *bench) answers(turn Turn, want string) (session string) {
	b.Helper()
	if answer, err := b.find().Run(b.Context(), turn); err != nil || answer != want {
		b.Fatalf("got %.200q, %v; want %.200q", answer, err, want)
	}
	return turn.Session
}

func (b *bench) eventsOf(kind Kind) []Event {
	return slices.DeleteFunc(slices.Clone(b.events), func(event Event) bool { return event.Kind != kind })
}

// launch is a plain exec. OpenCode's server ends when its client does.
func launch(ctx context.Context, call sandbox.Call) (int, error) {
	call.Env = environ.Vars(call.Env).With("OPENCODE_LOG_LEVEL=INFO") // The tests read in the log what OpenCode has started.
	ctx, cancel := context.WithTimeout(ctx, time.Minute)              // A hang fails its own test, and leaves no process.
	defer cancel()
	command := exec.CommandContext(ctx, call.Args[0], call.Args[1:]...)
	command.Dir, command.Env, command.Stdin, command.Stdout, command.Stderr = call.Dir, call.Env, call.Stdin, call.Stdout, call.Stderr
	err := command.Run()
	if ended, ok := errors.AsType[*exec.ExitError](err); ok {
		return ended.ExitCode(), nil
	}
	return 0, err
}

// contents returns all the files under dir, each after its name.
func contents(t testing.TB, dir string) string {
	t.Helper()
	var all strings.Builder
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, path))
		all.WriteString(path + "\n" + string(text))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all.String()
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

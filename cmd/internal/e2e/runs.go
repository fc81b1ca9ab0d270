package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"seconder/internal/environ"
	"seconder/internal/environ/need"
	"seconder/internal/modeltest"
	"seconder/internal/wipe"
	"seconder/runner"
)

// Runs describes transcripts in which OpenCode, git and the kernel are real, and only the model is scripted.
// Their default model is scripted/m, and they have these commands:
//
//	model FILE        queue the steps of a script, in which $APPROVE and $DONE are a whole approval and a whole claim
//	sent [N]          print all that the models were sent, or the Nth request from the end
//	requests N        the models have been asked N times
//	commit            make the folder a repository, commit all in it
//	field PATH REGEXP the JSON on stdout has this at a gjson path
//	keep PATH NAME    put that value into a variable
//	await FILE        wait until the file exists
//	gone TEXT         soon no process has this in its command line or its environment
//	need PROGRAM      skip without it; "sandbox" is any level that works, and "full" or "reduced" that level
func Runs(t *testing.T, folder, version string) testscript.Params {
	if runtime.GOOS == "windows" {
		t.Skip("runs need Linux or macOS")
	}
	program, err := runner.InstallOpenCode(t.Context(), os.Environ(), version)
	if err != nil {
		t.Fatal(err)
	}
	params := Transcripts(folder)
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		if err := setup(env); err != nil {
			return err
		}
		server, err := modeltest.Start(modeltest.Script{})
		if err != nil {
			return err
		}
		work := env.WorkDir
		env.Defer(func() {
			_ = server.Close()
			_ = wipe.All(filepath.Join(work, "home", ".cache"))
		})
		env.Values[serverKey{}], env.Values[testKey{}] = server, env.T()
		env.Vars, err = server.Setup(env.Getenv("HOME"), environ.Vars(env.Vars).With(
			"SECONDER_OPENCODE="+program, "TESTDATA="+testdata(), "M=--model=scripted/m", "JSON=--format=json",
			"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
		))
		return err
	}
	for name, command := range map[string]func(*testscript.TestScript, []string){
		"model": model, "sent": sent, "requests": requests, "commit": commit, "keep": keep, "await": await, "gone": gone, "field": field,
		"need": func(ts *testscript.TestScript, args []string) { needs(t, ts, args[0]) },
	} {
		params.Cmds[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			if negated {
				ts.Fatalf("%s cannot be negated", name)
			}
			command(ts, args)
		}
	}
	return params
}

// Approve is a whole approving answer.
const Approve = modeltest.Approve

type (
	serverKey struct{}
	testKey   struct{}
)

// Server is a transcript's scripted model.
func Server(ts *testscript.TestScript) *modeltest.Server {
	return ts.Value(serverKey{}).(*modeltest.Server)
}

func model(ts *testscript.TestScript, args []string) {
	script, err := modeltest.Parse(strings.NewReplacer(
		"$APPROVE", Approve,
		"$DONE", modeltest.Done,
		"$WORK", ts.Getenv("WORK"),
	).Replace(ts.ReadFile(filepath.Join(ts.Getenv("WORK"), args[0]))))
	ts.Check(err)
	Server(ts).Add(script)
	_, err = Server(ts).Setup(ts.Getenv("HOME"), nil)
	ts.Check(err)
}

func sent(ts *testscript.TestScript, args []string) {
	if len(args) == 0 {
		fmt.Fprint(ts.Stdout(), Server(ts).Sent())
		return
	}
	back, err := strconv.Atoi(args[0])
	ts.Check(err)
	all := Server(ts).Requests()
	fmt.Fprint(ts.Stdout(), all[len(all)-back])
}

func requests(ts *testscript.TestScript, args []string) {
	if got := strconv.Itoa(len(Server(ts).Requests())); got != args[0] {
		ts.Fatalf("the models were asked %s times, want %s", got, args[0])
	}
}

func commit(ts *testscript.TestScript, _ []string) {
	ts.Check(ts.Exec("sh", "-c", "{ test -e .git || git init -q -b main; } && git add -A && git commit -qm work"))
}

// Value returns what the JSON on stdout has at a gjson path.
func Value(ts *testscript.TestScript, path string) string {
	output := ts.ReadFile("stdout")
	if !gjson.Valid(output) {
		ts.Fatalf("stdout is not exactly one JSON value")
	}
	return gjson.Get(output, path).String()
}

func field(ts *testscript.TestScript, args []string) {
	if got := Value(ts, args[0]); !regexp.MustCompile(`^(?s:` + args[1] + `)$`).MatchString(got) {
		ts.Fatalf("%s is %q, want %s", args[0], got, args[1])
	}
}

func keep(ts *testscript.TestScript, args []string) { ts.Setenv(args[1], Value(ts, args[0])) }

// Eventually waits up to a minute for done to be true.
func Eventually(fail func(string, ...any), what string, done func() bool) {
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			fail("gave up waiting for %s", what)
		}
	}
}

func await(ts *testscript.TestScript, args []string) {
	Eventually(ts.Fatalf, args[0], func() bool { return Exists(ts.MkAbs(args[0])) })
}

// Exists reports whether there is such a file.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func gone(ts *testscript.TestScript, args []string) {
	Eventually(ts.Fatalf, "the end of "+args[0], func() bool {
		files, _ := filepath.Glob("/proc/[0-9]*/[ce][mn][dv]*") // cmdline and environ
		for _, file := range files {
			if text, _ := os.ReadFile(file); bytes.Contains(text, []byte(args[0])) {
				return false
			}
		}
		return true
	})
}

func needs(t *testing.T, ts *testscript.TestScript, what string) {
	script := ts.Value(testKey{}).(testing.TB)
	level, isLevel := map[string]runner.Level{"sandbox": "", "full": runner.Full, "reduced": runner.Reduced}[what]
	if !isLevel {
		need.Program(script, what)
	} else if _, err := runner.ProbeLevel(t.Context(), level, os.Environ()); err != nil {
		need.Missing(script, "containment ("+what+")")
	}
}

// Only narrows a folder's transcripts to the named ones.
func Only(params testscript.Params, names ...string) testscript.Params {
	for _, name := range names {
		params.Files = append(params.Files, filepath.Join(params.Dir, name+".txtar"))
	}
	params.Dir = ""
	return params
}

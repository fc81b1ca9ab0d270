// Package e2e runs transcripts against the built binary. It is for tests only: call Main from
// TestMain, then give Transcripts or Runs to testscript.
package e2e

import (
	"errors"
	"flag"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"seconder/cmd"
	"seconder/runner"
)

var update = flag.Bool("update", false, "rewrite the golden files inside transcripts")

// Binary is the real seconder, built by Main: it starts itself under other names, which a test binary cannot.
var Binary string

// Main builds the Binary, and runs the tests.
func Main(m *testing.M) {
	runner.Main(os.Args)        // A sandbox's probe starts the test binary again.
	runtime.KeepAlive(cmd.Main) // Linking the whole program in makes any change to it outdate a cached result.
	dir, err := os.MkdirTemp("", "seconder-test-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	Binary = filepath.Join(dir, "seconder")
	build := exec.Command("go", "build", "-o", Binary, "seconder/cmd/seconder")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		log.Panicf("go build: %v\n%s", err, out)
	}
	m.Run()
}

// Transcripts describes the scripts in a folder of testdata. Each gets an empty home in $WORK/home.
func Transcripts(folder string) testscript.Params {
	return testscript.Params{
		Dir:                 filepath.Join(testdata(), folder),
		UpdateScripts:       *update,
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(Binary)+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			return os.MkdirAll(env.Getenv("HOME"), 0o700)
		},
	}
}

// testdata finds the module's folder of that name, from that of the package under test.
func testdata() string {
	dir, _ := os.Getwd()
	for !Exists(filepath.Join(dir, "go.mod")) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return filepath.Join(dir, "testdata")
}

// exits is exec with an exact status: exits 126 seconder gate git push.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	err = ts.Exec(args[1], args[2:]...)
	if ended, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = ended.ExitCode(), nil
	}
	ts.Check(err)
	if got != want {
		ts.Fatalf("exit status %d, want %d", got, want)
	}
}

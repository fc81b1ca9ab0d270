package repositories

import (
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"seconder/cmd/internal/e2e"
	"seconder/gate/shell"
	"seconder/internal/modeltest"
	"seconder/runner"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// Each of these transcripts makes one kind of repository, and takes it through loop.
func TestRepositories(t *testing.T) {
	params := e2e.Runs(t, "repositories", runner.PinnedOpenCode)
	params.Cmds["loop"] = loop
	testscript.Run(t, params)
}

// loop PATH [COMMAND] edits a file, named from the top of the repository, and
// runs inspect, check, build, apply and undo. The builder edits the same file,
// and COMMAND must succeed in the proof's checkout.
func loop(ts *testscript.TestScript, _ bool, args []string) {
	run := func(args ...string) string {
		ts.Check(ts.Exec(args[0], args[1:]...))
		return ts.ReadFile("stdout")
	}
	expect := func(ok bool, what string) {
		if !ok {
			ts.Fatalf("want that %s", what)
		}
	}
	state := func() string {
		return run("sh", "-c", "git ls-files --stage; git for-each-ref; git stash list; git worktree list")
	}
	file, quoted := strings.TrimSpace(run("git", "rev-parse", "--show-toplevel"))+"/"+args[0], shell.Quote([]string{"./" + args[0]})
	end := "\n"
	if strings.HasSuffix(ts.ReadFile(file), "\r\n") {
		end = "\r\n"
	}
	edited, before := ts.ReadFile(file)+"mine"+end, state()
	ts.Check(os.WriteFile(file, []byte(edited), 0o644))

	e2e.Server(ts).Add(modeltest.Script{"m": {Steps: []modeltest.Step{
		{Calls: []modeltest.Call{modeltest.Tool("shell", "command", "git rev-parse --is-inside-work-tree")}},
		{Text: e2e.Approve},
		{Calls: []modeltest.Call{modeltest.Tool("shell", "command", "printf %s "+shell.Quote([]string{"built" + end})+" >> "+quoted)}},
		{Text: modeltest.Done},
	}}})
	_, err := e2e.Server(ts).Setup(ts.Getenv("HOME"), nil)
	ts.Check(err)

	run("seconder", "inspect", ts.Getenv("M"))
	expect(strings.Contains(e2e.Server(ts).Sent(), "\n+mine"), "the inspector saw the edit")
	expect(strings.Contains(e2e.Server(ts).Sent(), "--- tool\ntrue"), "git works in the checkout")
	run("seconder", "check")
	proof := strings.Join(append([]string{"git status", "grep built " + quoted}, args[1:]...), " && ")
	run("seconder", "build", ts.Getenv("M"), ts.Getenv("JSON"), "--task", "Add a line", "--proof", proof)
	expect(e2e.Value(ts, "files.#") == "1" && e2e.Value(ts, "files.0") == args[0], "the patch has that file alone")
	run("seconder", "apply", "last")
	expect(ts.ReadFile(file) == edited+"built"+end, "apply added the builder's line")
	run("seconder", "apply", "last", "--undo")
	expect(ts.ReadFile(file) == edited, "undo gave the file back")
	expect(state() == before, "index, refs, stash and worktrees are as they were")
}

//go:build linux

package sandboxes

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"seconder/cmd/internal/e2e"
	"seconder/runner"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// These transcripts have the commands of e2e.Runs, and:
//
//	serve DIR NAME   serve a folder by HTTP on a loopback port, whose address the variable then holds
func TestTranscripts(t *testing.T) {
	params := e2e.Runs(t, "sandboxes", runner.PinnedOpenCode)
	params.Cmds["serve"] = func(ts *testscript.TestScript, _ bool, args []string) {
		server := httptest.NewServer(http.FileServer(http.Dir(ts.MkAbs(args[0]))))
		ts.Defer(server.Close)
		ts.Setenv(args[1], server.Listener.Addr().String())
	}
	testscript.Run(t, params)
}

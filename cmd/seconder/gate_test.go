package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"seconder/cmd/internal/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func TestGate(t *testing.T) {
	params := e2e.Transcripts("gate")
	params.Cmds["respond"] = respond
	params.Cmds["expand"] = expandFile
	params.Cmds["oversized"] = oversized
	testscript.Run(t, params)
}

// respond NAME FILE starts a loopback server at $NAME that answers with what FILE then holds, or with
// status 502 if it is gone. It adds a line for each request to NAME.log.
func respond(ts *testscript.TestScript, _ bool, args []string) {
	reply := ts.MkAbs(args[1])
	log, err := os.Create(ts.MkAbs(args[0] + ".log"))
	ts.Check(err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(log, r.Method, r.RequestURI)
		body, err := os.ReadFile(reply)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
		}
		_, _ = w.Write(body)
	}))
	ts.Defer(func() { server.Close(); log.Close() })
	ts.Setenv(args[0], server.URL)
}

// expandFile, as expand FILE, puts the script's variables into FILE.
func expandFile(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o600))
}

// oversized FILE START writes START and then 9 MiB of one letter.
func oversized(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(args[1]+strings.Repeat("a", 9<<20)), 0o600))
}

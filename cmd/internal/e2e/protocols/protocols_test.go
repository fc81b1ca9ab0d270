package protocols

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"seconder/cmd/internal/e2e"
	"seconder/internal/modeltest"
	"seconder/runner"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// The other packages run these transcripts in OpenAI's Chat Completions.
func TestTheMainTranscriptsInOtherProtocols(t *testing.T) {
	for _, protocol := range []modeltest.Protocol{modeltest.Messages, modeltest.Responses} {
		for folder, names := range map[string][]string{"reviews": {"review", "inspect"}, "builds": {"build"}} {
			t.Run(string(protocol)+"/"+folder, func(t *testing.T) {
				t.Parallel()
				params := e2e.Only(e2e.Runs(t, folder, runner.PinnedOpenCode), names...)
				queue := params.Cmds["model"]
				params.Cmds["model"] = func(ts *testscript.TestScript, negated bool, args []string) {
					server := e2e.Server(ts)
					server.Protocol = protocol
					queue(ts, negated, args)
					ts.Defer(func() {
						if requests := server.Requests(); len(requests) == 0 || requests[0].Protocol != protocol {
							t.Errorf("OpenCode did not speak %s", protocol)
						}
					})
				}
				testscript.Run(t, params)
			})
		}
	}
}

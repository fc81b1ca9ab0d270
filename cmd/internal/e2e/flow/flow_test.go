package flow

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"seconder/cmd/internal/e2e"
	"seconder/runner"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func TestTranscripts(t *testing.T) { testscript.Run(t, e2e.Runs(t, "flow", runner.PinnedOpenCode)) }

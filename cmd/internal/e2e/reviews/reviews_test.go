package reviews

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"seconder/cmd/internal/e2e"
	"seconder/runner"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func TestTranscripts(t *testing.T) { testscript.Run(t, e2e.Runs(t, "reviews", runner.PinnedOpenCode)) }

func TestOnTheOldestOpenCode(t *testing.T) {
	testscript.Run(t, e2e.Only(e2e.Runs(t, "reviews", "2.1.2"), "review", "inspect"))
}

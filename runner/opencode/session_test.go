package opencode

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"seconder/artifacts"
)

func TestASessionGoesOnUnderANewAgentUntilItIsForgotten(t *testing.T) {
	onBoth(t, "say First.\nshell true\nsay Second.", func(b *bench) {
		first := b.answers(b.turn(artifacts.Builder, "scripted/m"), "First.")

		moved := filepath.Join(b.TempDir(), "bash")
		b.check(os.Rename(b.shell, moved))
		b.shell = moved
		turn := b.turn(artifacts.Builder, "scripted/m")
		turn.Session = first.Session
		second := b.answers(turn, "Second.")
		if second.Session != first.Session || !strings.Contains(b.server.Requests()[1].String(), "First.") || !exists(moved+".log") {
			b.Errorf("the second turn lacks the first, or the new shell:\n%s", b.server.Sent())
		}
		if got := len(b.eventsOf(StepFinished)); got != 2 {
			b.Errorf("the second turn has %d steps, want only its own 2", got)
		}

		b.check(b.find().Forget(b.Context(), first.Session, newSession()))
		_, err := b.find().Run(b.Context(), turn)
		if wantError(b, err, "no longer has the conversation"); len(b.server.Requests()) != 3 {
			b.Error("the model was called in a forgotten session")
		}
		if strings.Contains(contents(b, b.home+"/.local/share/opencode/log"), "--service") {
			b.Error("the background service was started")
		}
	})
}

func TestEightTurnsAtOnceOnAFreshDatabase(t *testing.T) {
	b := onPinned(t, "say Done.\nand repeat")
	template := b.turn(artifacts.Reviewer, "scripted/m")
	b.check(os.RemoveAll(b.home + "/.local/share/opencode")) // What seconder has cached stays.
	var all sync.WaitGroup
	for range 8 {
		turn := template
		turn.Folder, turn.Watch = t.TempDir(), nil
		program := b.find()
		all.Go(func() {
			var result Result
			var err error
			if turn.Model, err = program.Model(t.Context(), "scripted/m"); err == nil {
				result, err = program.Run(t.Context(), turn)
			}
			if err != nil || result.Answer != "Done." {
				t.Errorf("got %q, %v", result.Answer, err)
			}
		})
	}
	all.Wait()
}

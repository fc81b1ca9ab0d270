package opencode

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"seconder/artifacts"
	"seconder/runner/internal/sandbox"
)

func TestASessionGoesOnUnderANewAgentUntilItIsForgotten(t *testing.T) {
	onBoth(t, "say First.\nshell true\nsay Second.", func(b *bench) {
		first := b.answers(b.turn(artifacts.Builder, "scripted/m"), "First.")

		moved := filepath.Join(b.TempDir(), "bash")
		b.check(os.Rename(b.shell, moved))
		b.shell = moved
		turn := b.turn(artifacts.Builder, "scripted/m")
		turn.Session, turn.Continues = first, true
		b.answers(turn, "Second.")
		if !strings.Contains(b.server.Requests()[1].String(), "First.") || !exists(moved+".log") {
			b.Errorf("the second turn lacks the first, or the new shell:\n%s", b.server.Sent())
		}
		if got := len(b.eventsOf(StepFinished)); got != 2 {
			b.Errorf("the second turn has %d steps, want only its own 2", got)
		}

		b.check(b.find().Forget(b.Context(), first, NewSession()))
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
		turn.Folder, turn.Session, turn.Watch = t.TempDir(), NewSession(), nil
		program := b.find()
		all.Go(func() {
			var answer string
			var err error
			if turn.Model, err = program.Model(t.Context(), "scripted/m"); err == nil {
				answer, err = program.Run(t.Context(), turn)
			}
			if err != nil || answer != "Done." {
				t.Errorf("got %q, %v", answer, err)
			}
		})
	}
	all.Wait()
}

func TestATurnOutlastsALockOnTheDatabase(t *testing.T) {
	b := onPinned(t, "say Done.")
	turn, launches := b.turn(artifacts.Reviewer, "scripted/m"), 0
	turn.Launch = func(ctx context.Context, call sandbox.Call) (int, error) {
		if launches++; launches > 1 {
			return launch(ctx, call)
		}
		locked := filepath.Join(b.home, "locked")
		held, release := context.WithCancel(ctx)
		var holder sync.WaitGroup
		defer holder.Wait()
		defer release()
		holder.Go(func() {
			_, _ = b.find().script(held, `const database = new (require("bun:sqlite").Database)(process.env.DATABASE)
				database.run("pragma locking_mode = exclusive; begin exclusive")
				await Bun.write(process.env.LOCKED, ""); await Bun.sleep(60000); database.close()`, "LOCKED="+locked)
		})
		for deadline := time.Now().Add(time.Minute); !exists(locked) && time.Now().Before(deadline); {
			time.Sleep(10 * time.Millisecond)
		}
		return launch(ctx, call)
	}
	if b.answers(turn, "Done."); launches != 2 || len(b.server.Requests()) != 1 {
		t.Errorf("%d starts and %d requests, want a start that failed and one request", launches, len(b.server.Requests()))
	}
}

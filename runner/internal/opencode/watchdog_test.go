package opencode

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"seconder/artifacts"
	"seconder/runner/internal/sandbox"
)

func TestThinkingIsNotSilenceButAStalledStreamIs(t *testing.T) {
	const silence = 3 * time.Second
	think := func(pause time.Duration) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			for end := time.Now().Add(silence * 3 / 2); time.Now().Before(end) && r.Context().Err() == nil; {
				fmt.Fprint(w, `data: {"choices": [{"index": 0, "delta": {"reasoning_content": "hm "}}]}`+"\n\n")
				_ = http.NewResponseController(w).Flush()
				select {
				case <-time.After(pause):
				case <-r.Context().Done():
				}
			}
			fmt.Fprint(w, `data: {"choices": [{"index": 0, "delta": {"content": "Done."}, "finish_reason": "stop"}]}`+"\n\ndata: [DONE]\n\n")
		}
	}
	onBoth(t, "", func(b *bench) {
		b.server.URL = b.serve(reply(500, "busy"), think(time.Second/4), think(time.Hour), think(time.Hour))
		b.configure("opencode.json", string(b.server.Config()))
		turn := b.turn(artifacts.Reviewer, "scripted/m")
		// A slow start of OpenCode must not count.
		turn.Silence, turn.Busy = silence, func() bool { return len(b.eventsOf(StepStarted)) == 0 }
		b.answers(turn, "Done.")
		b.events, turn.Session = nil, NewSession()
		_, err := b.find().Run(b.Context(), turn)
		wantCause(b, err, Down, "scripted/m was silent for 3s")
	})
}

func TestAServerMayReadThePromptForAsLongAsSilenceAllows(t *testing.T) {
	onBoth(t, "", func(b *bench) {
		url := b.serve(func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(time.Second)
			fmt.Fprint(w, `data: {"choices": [{"index": 0, "delta": {"content": "Done."}, "finish_reason": "stop"}]}`+"\n\ndata: [DONE]\n\n")
		})
		// The short time-out stands for OpenCode's five minutes.
		b.configure("opencode.json", `{"providers": {"slow": {"package": "@opencode/ai/providers/openai-compatible",
			"settings": {"baseURL": "`+url+`", "headerTimeout": 100}, "models": {"m": {}}}}}`)
		turn := b.turn(artifacts.Reviewer, "slow/m")
		turn.Silence = time.Minute
		b.answers(turn, "Done.")
	})
}

func TestAnAnswerStandsIfOpenCodeLingers(t *testing.T) {
	b := onPinned(t, "say Done.")
	turn := b.turn(artifacts.Reviewer, "scripted/m")
	turn.Launch = func(ctx context.Context, call sandbox.Call) (int, error) {
		if exit, err := launch(ctx, call); exit != 0 {
			return exit, err
		}
		<-ctx.Done()
		return -1, ctx.Err()
	}
	b.answers(turn, "Done.")
}

func TestARequestThatIsRetriedCountsAsAStep(t *testing.T) {
	b := onPinned(t, "fail 500 busy\nand retry-after 0\nsay A\nand finish odd\nsay B")
	var steps int
	var cost float64
	turn := b.turn(artifacts.Reviewer, "scripted/m")
	turn.Watch = func(event Event) {
		if event.Kind == StepFinished {
			steps, cost = steps+1, cost+event.Cost
		}
	}
	if b.answers(turn, "AB"); steps != 3 || math.Abs(cost-0.02) > 1e-9 {
		t.Errorf("%d steps were counted, at $%g", steps, cost)
	}
}

func TestALoopIsCallsThatBringNothingNew(t *testing.T) {
	for name, c := range map[string]struct {
		call   func(i int) (input, output any)
		stopAt int
	}{
		"the same call":        {func(int) (any, any) { return "a", "x" }, 11},
		"a cycle":              {func(i int) (any, any) { return i % 3, "x" }, 13},
		"new results":          {func(i int) (any, any) { return "a", i }, 41},
		"a test after an edit": {func(i int) (any, any) { return i % 2 * i, "x" }, 0},
	} {
		var calls repetition
		got := 0
		for i := 1; i < 200 && got == 0; i++ {
			input, output := c.call(i)
			if calls.add(gjson.Parse(fmt.Sprintf(`{"tool": "shell", "state": {"input": {"command": "%v"}, "output": "%v"}}`, input, output))) {
				got = i
			}
		}
		if got != c.stopAt {
			t.Errorf("%s: stopped at call %d, want %d", name, got, c.stopAt)
		}
	}
}

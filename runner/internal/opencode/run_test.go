package opencode

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"seconder/artifacts"
	"seconder/internal/modeltest"
)

func TestATurnGivesItsAnswerUsageAndArtifacts(t *testing.T) {
	onBoth(t, "say Let me look.\nand read a.txt\nsay The answer.\nand tokens 1000", func(b *bench) {
		b.write(filepath.Join(b.dir, "a.txt"), "content of a")
		turn := b.turn(artifacts.Reviewer, "scripted/m")
		turn.Title, turn.Prompt = "--help", "\"quoted\" {env:HOME} @a.txt "+strings.Repeat("long ", 40_000)
		b.answers(turn, "The answer.")

		requests := b.server.Requests()
		if len(requests) != 2 || !strings.Contains(requests[1].String(), "content of a") {
			b.Fatalf("got %d requests, want one for each step and none for a title", len(requests))
		}
		if !slices.Contains(requests[0].Messages, modeltest.Message{Role: "user", Text: turn.Prompt}) {
			b.Error("the prompt did not reach the model as it was")
		}
		steps := b.eventsOf(StepFinished)
		if len(steps) != 2 || !steps[0].More || steps[1].More || steps[1].Tokens != 1100 || math.Abs(steps[1].Cost-0.01) > 1e-9 {
			b.Errorf("finished steps: %+v", steps)
		}
		if b.events[0].Kind != StepStarted || len(b.eventsOf(Retried)) > 0 {
			b.Errorf("events: %+v", b.events)
		}
		entries, err := os.ReadDir(b.folder)
		b.check(err)
		var names []string
		for _, entry := range entries {
			if info, _ := entry.Info(); info.Mode() == 0o600 {
				names = append(names, entry.Name())
			}
		}
		if want := "answer.md command.json events.jsonl profile.json prompt.md stderr.log"; strings.Join(names, " ") != want || len(names) != len(entries) {
			b.Errorf("private files %q of %d, want %s", names, len(entries), want)
		}
	})
}

func TestFailureIsNeverAnAnswer(t *testing.T) {
	cases := []struct{ script, want string }{
		{"say Let me look.\nand read a.txt\nempty", "gave an empty answer"},
		{"fail 401 no such key", "refused the login with HTTP 401 (no such key)"},
		{"say APPROVED\nand finish length\nfail 400 nonsense", "failed with HTTP 400 (nonsense)"},
		{"say APPROVED\nand cut\nsay APPROVED\nand finish content_filter", "content filter"},
		// Neither a full context nor an overflow makes OpenCode ask for a summary.
		{"read a.txt\nand tokens 199000\nfail 400 context_length_exceeded", "outgrew the context"},
	}
	onBoth(t, "", func(b *bench) {
		for _, c := range cases {
			before := len(b.server.Requests())
			b.script(c.script)
			_, err := b.run(artifacts.Reviewer)
			wantError(b, err, c.want)
			if got, want := len(b.server.Requests())-before, strings.Count(c.script, "\n")+1-strings.Count(c.script, "\nand "); got != want {
				b.Errorf("%q: %d requests, want %d", c.script, got, want)
			}
		}
	})
}

func TestAnAnswerThatOpenCodeHadContinuedIsWhole(t *testing.T) {
	onBoth(t, "say One, t\nand finish length\nsay wo, th\nand cut\nsay ree.", func(b *bench) {
		b.answers(b.turn(artifacts.Reviewer, "scripted/m"), "One, two, three.")
		if retries := b.eventsOf(Retried); len(retries) != 1 || retries[0].Reason == "" {
			b.Errorf("retries: %+v", retries)
		}
	})
}

func TestRetriesShowAtOnceAndInTheError(t *testing.T) {
	onBoth(t, "fail 500 busy\nfail 429 slow down, "+modeltest.Key+"\nand retry-after 600", func(b *bench) {
		ctx, stop := context.WithCancelCause(b.Context())
		defer stop(nil)
		impatience := errors.New("timed out")
		turn := b.turn(artifacts.Reviewer, "scripted/m")
		turn.Watch = func(event Event) {
			if event.Kind == Retried && !strings.Contains(event.Reason, modeltest.Key) && strings.Contains(event.Reason, "slow down, "+b.masker.Text(modeltest.Key)+"; next attempt in ") {
				stop(impatience)
			}
		}
		_, err := b.find().Run(ctx, turn)
		if wantError(b, err, "timed out (the provider was retried, up to attempt ", ": slow down"); !errors.Is(err, impatience) {
			b.Errorf("got %v", err)
		}
	})
}

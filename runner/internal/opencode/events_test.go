package opencode

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"seconder/artifacts"
	"seconder/internal/secret"
	"seconder/runner/internal/sandbox"
)

func TestRanMeansThatTheShellGotExactlyThatCommand(t *testing.T) {
	const script = `shell echo "é <&>" \
|   'two lines'; exit 3
and shell 
and shell seq 30000
and call shell {"command": "sleep 30", "timeout": 1500}
and call shell {"command": "sleep 20", "background": true}
and call shell {"command": "echo first", "command": "echo last"}
and call shell "{\"command\": \"echo twice\"}"
and call shell {"command": "echo mended", "timeout": "9000"}
and call bash {"command": "echo alias"}
and shell sudo true
and call shell {"command": "echo \u0000"}
and call shell {"command": "echo outside", "workdir": ".."}
and call shell {"command": "echo nowhere", "workdir": "missing"}
and call shell {"cmd": "echo misnamed"}
and call shell {"command":
say Done.`
	onBoth(t, script, func(b *bench) {
		b.answers(b.turn(artifacts.Builder, "scripted/m"), "Done.")
		var ran, unfinished, refused []string
		for _, event := range b.eventsOf(ToolCalled) {
			switch {
			case event.Ran:
				ran = append(ran, "-c "+event.Input)
			case event.Refused && event.Input != "echo alias": // 2.1 refuses the alias.
				refused = append(refused, event.Input)
			}
			if event.Unfinished {
				unfinished = append(unfinished, event.Input)
			}
		}
		log, err := os.ReadFile(b.shell + ".log")
		b.check(err)
		same := func(what string, got []string, want ...string) {
			if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
				b.Errorf("%s: got %q, want %q", what, got, want)
			}
		}
		same("ran", ran, strings.Split(strings.TrimSuffix(string(log), "\x00"), "\x00")...)
		same("unfinished", unfinished, "sleep 30", "sleep 20")
		same("refused", refused, "sudo true", "echo \x00", "echo outside")
		if sent := b.server.Sent(); len(ran) < 8 || !strings.Contains(sent, "\n28001\n") || !strings.Contains(sent, "\n30000\n") {
			b.Errorf("%d calls ran, or the model did not get the end of the long output", len(ran))
		}
	})
}

func TestAReviewersProfileLetsReadOnlyGitThrough(t *testing.T) {
	want := map[string]bool{ // whether it is refused
		"git status": false, "git log --oneline 2>&1 | head -5": false, "git diff HEAD -- 'a b' 2>/dev/null": false,
		"git log | grep -c fix | head": false, "git merge-base HEAD main": false,
		"git difftool": true, "git commit": true, "git status; touch x": true, "git log $(touch x)": true, "git diff --output=x": true,
	}
	var script string
	for command := range want {
		script += "and shell " + command + "\n"
	}
	onBoth(t, "empty\n"+script+"say Done.", func(b *bench) {
		b.write(b.shell, "#!/bin/sh\n") // It runs nothing.
		b.answers(b.turn(artifacts.Reviewer, "scripted/m"), "Done.")
		got := map[string]bool{}
		for _, event := range b.eventsOf(ToolCalled) {
			got[event.Input] = event.Refused
		}
		if !maps.Equal(got, want) {
			b.Errorf("refused: %v", got)
		}
	})
}

// flood runs a turn whose OpenCode is a function: the real one cuts its tools' output short.
func flood(t *testing.T, events func(w *bufio.Writer)) (answer string, peak uint64, err error) {
	program := &Program{Masker: secret.NewMasker(nil), cache: t.TempDir(), env: []string{"HOME=" + t.TempDir()}}
	runtime.GC()
	answer, err = program.Run(t.Context(), Turn{
		Agent: "a", Session: NewSession(), Model: Model{Name: "a/b"}, Dir: t.TempDir(), Folder: t.TempDir(),
		Launch: func(_ context.Context, call sandbox.Call) (int, error) {
			w := bufio.NewWriter(call.Stdout)
			events(w)
			fmt.Fprintln(w, `{"type":"text","part":{"messageID":"last","text":"Done."}}`)
			fmt.Fprintln(w, `{"type":"step_finish","part":{"messageID":"last","reason":"stop"}}`)
			return 0, w.Flush()
		},
		Watch: func(Event) {
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			peak = max(peak, stats.HeapInuse)
		},
	})
	return answer, peak, err
}

func TestFiftyMegabytesOfEventsTakeLittleMemory(t *testing.T) {
	kilobyte := strings.Repeat(`1234567\"`+"é", 100)
	events := func(lines, kilobytes int, before, after string) func(*bufio.Writer) {
		return func(w *bufio.Writer) {
			for i := range lines {
				fmt.Fprint(w, strings.Replace(before, "FILE", fmt.Sprint(i), 1))
				for range kilobytes {
					fmt.Fprint(w, kilobyte)
				}
				fmt.Fprintln(w, after)
			}
		}
	}
	const tool = `{"type":"tool_use","part":{"messageID":"first","tool":"read","state":{"input":{"path":"FILE"},"output":"`
	for _, lines := range []int{1, 500} {
		answer, peak, err := flood(t, events(lines, 50_000/lines, tool, `"}}}`))
		if answer != "Done." || err != nil || peak > 30<<20 {
			t.Errorf("in %d lines: got %q, %v, with a heap of %d MB", lines, answer, err, peak>>20)
		}
	}
	for _, lines := range []int{1, 20} {
		_, _, err := flood(t, events(lines, 2000/lines, `{"type":"text","part":{"messageID":"last","text":"`, `"}}`))
		wantError(t, err, "answer of a/b is over the limit")
	}
	_, _, err := flood(t, func(w *bufio.Writer) { fmt.Fprintln(w, strings.Repeat("[1],", maxLine)) })
	wantError(t, err, "event of OpenCode's is over the limit")
}

func TestAClippedLineIsStillItsJSON(t *testing.T) {
	t.Parallel()
	for shift := range 14 { // The cut falls on each byte of each kind of character.
		long := strings.Repeat("x", maxString-shift) + strings.Repeat("\x01\"€\\", 9)
		line, _ := json.Marshal([]string{long, "after"})
		var got []string
		err := readLines(strings.NewReader(string(line)+"\n"), func() bool { return false }, func(line string) error { return json.Unmarshal([]byte(line), &got) })
		if err != nil || len(got) != 2 || got[1] != "after" {
			t.Fatalf("shift %d: %d strings, %v", shift, len(got), err)
		}
		if start, clipped := strings.CutSuffix(got[0], clipMark); !clipped || !strings.HasPrefix(long, start) {
			t.Errorf("shift %d: the string ends in %q", shift, got[0][maxString-20:])
		}
	}
}

package report

import (
	"io"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"seconder/artifacts"
	"seconder/internal/environ"
)

func progressIn(w io.Writer, style Style) *Progress {
	p := NewProgress(w, nil)
	p.style = func() Style { return style }
	return p
}

func play(w io.Writer, style Style, events []artifacts.Event) {
	p := progressIn(w, style)
	defer p.Close()
	for _, e := range events {
		p.Show(e)
	}
}

func TestPipeGetsPlainLinesByTheRunsOwnClock(t *testing.T) {
	var out strings.Builder
	play(&out, Style{}, append(sampleEvents(),
		artifacts.Event{Kind: artifacts.Shell, Model: "acme/large", Text: "cat <<EOF\nx\nEOF"},
		artifacts.Event{Kind: artifacts.Refusal, Model: "other/swift", Tool: "read", Text: ".env", Reason: "env files are hidden"},
	))
	golden(t, "progress.txt", out.String())
}

func TestTerminalKeepsOneStatusLineThatFits(t *testing.T) {
	for _, width := range []int{12, 80} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			p := progressIn(&out, Style{Width: width})
			for _, e := range sampleEvents() {
				p.Show(e)
			}
			time.Sleep(65*time.Second + frameTime)
			p.Close()
			p.Show(sampleEvents()[0])
			time.Sleep(time.Second)

			draws := strings.Split(out.String(), eraseLine)
			if last := draws[len(draws)-1]; last != "\n" {
				t.Errorf("%q is left on the screen", last)
			}
			for _, draw := range draws {
				if status := draw[strings.LastIndexByte(draw, '\n')+1:]; columns(status) >= width {
					t.Errorf("status %q does not fit in %d columns", status, width)
				}
			}
			contains(t, strings.ReplaceAll(out.String(), "\n", " "), "DENY: a reviewer runs read-only git alone", "1:05")
			if width == 80 {
				contains(t, draws[len(draws)-2], "1 step · $0.0040 · 1 refusal · 5.2k tokens")
			}
		})
	}
}

func TestConcurrentEventsKeepTheirLines(t *testing.T) {
	var out strings.Builder
	var senders sync.WaitGroup
	p := NewProgress(&out, nil)
	for range 50 {
		senders.Go(func() { p.Show(sampleEvents()[1]) })
	}
	senders.Wait()
	if out.String() != strings.Repeat("read cache/store.go\n", 50) {
		t.Errorf("got:\n%s", out.String())
	}
}

func TestStyleFollowsTheStreamAndTheEnvironment(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux is /dev/ptmx a terminal by itself")
	}
	for _, c := range []struct {
		path string
		env  environ.Vars
		want Style
	}{
		{"/dev/ptmx", environ.Vars{"TERM=xterm", "NO_COLOR="}, Style{Color: true, Width: 80}},
		{"/dev/ptmx", environ.Vars{"TERM=xterm", "NO_COLOR=1"}, Style{Width: 80}},
		{"/dev/ptmx", environ.Vars{"TERM=dumb"}, Style{}},
		{os.DevNull, environ.Vars{"TERM=xterm"}, Style{}},
	} {
		file, err := os.Open(c.path)
		if err != nil {
			t.Fatal(err)
		}
		if got := StyleFor(file, c.env); got != c.want {
			t.Errorf("%s with %v: got %+v, want %+v", c.path, c.env, got, c.want)
		}
		file.Close()
	}
}

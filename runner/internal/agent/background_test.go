package agent

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"seconder/artifacts"
	"seconder/internal/secret"
	"seconder/runner/internal/route"
)

func TestOnlyACommandInTheBackgroundOutlastsItsShellAndNotForEver(t *testing.T) {
	log := &Log{Run: artifacts.Folder(t.TempDir()), Progress: func(artifacts.Event) {}, Masker: &secret.Masker{}}
	c := &Conversation{driver: &Driver{Log: log, Silence: 10 * time.Millisecond}}
	c.commands.background.Store("server", true)
	c.commands.background.Store("timed out", false)
	c.commands.life, c.end = context.WithCancel(t.Context())
	shell, kill := context.WithCancel(t.Context())
	started, ended := make(chan bool), make(chan string)
	for _, text := range []string{"server", "timed out"} {
		go func() {
			c.commands.run(shell, route.Call{Command: text}, func(ctx context.Context, output io.Writer) int {
				fmt.Fprintln(output, "listening")
				started <- true
				<-ctx.Done()
				return 1
			})
			ended <- text
		}()
		<-started
	}

	kill()
	if first := <-ended; first != "timed out" {
		t.Errorf("%s ended with its shell", first)
	}
	if got := c.AwaitBackground(t.Context()); !strings.HasPrefix(got, "$ server\n") || !strings.HasSuffix(got, "(still running)\n") {
		t.Errorf("got %q", got)
	}
	c.end()
	<-ended
	if got := c.AwaitBackground(t.Context()); got != "$ server\nlistening\n\n(exit status 1)\n" {
		t.Errorf("got %q", got)
	}
}

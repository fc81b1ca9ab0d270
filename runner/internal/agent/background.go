package agent

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"seconder/runner/internal/route"
)

// commands lets those that a model has put in the background outlast its turn. OpenCode tells the
// model to end the turn and wait for them, and then exits, which kills their shells.
type commands struct {
	life context.Context // ends with the conversation

	mu         sync.Mutex
	all        []*command
	background map[string]bool // by text, for those that OpenCode has reported without an exit status
}

// command is a shell call. Its status is set once done is closed.
type command struct {
	text   string
	output tail
	done   chan struct{}
	status int
}

// run carries out a call. If its shell goes, it is ended, unless it is in the background.
func (cs *commands) run(shell context.Context, call route.Call, do func(context.Context, route.Call) int) int {
	from, to, err := os.Pipe()
	if err != nil {
		fmt.Fprintln(call.Stderr, err)
		return notStarted
	}
	c := &command{text: call.Command, done: make(chan struct{})}
	cs.mu.Lock()
	cs.all = append(cs.all, c)
	cs.mu.Unlock()

	ctx, end := context.WithCancel(cs.life)
	defer end()
	defer context.AfterFunc(shell, func() {
		// OpenCode's report may be read a moment after the shell has gone.
		background, known := cs.isBackground(c)
		for waited := 0; !known && waited < 200; waited++ {
			time.Sleep(10 * time.Millisecond)
			background, known = cs.isBackground(c)
		}
		if !background {
			end()
		}
	})()
	var copying sync.WaitGroup
	copying.Go(func() {
		defer from.Close()
		_, _ = io.Copy(io.MultiWriter(&c.output, call.Stdout), from)
		_, _ = io.Copy(&c.output, from) // OpenCode has gone.
	})
	c.status = do(ctx, route.Call{Command: call.Command, Dir: call.Dir, Stdout: to, Stderr: to})
	to.Close()
	copying.Wait()
	close(c.done)

	cs.mu.Lock()
	defer cs.mu.Unlock()
	if !cs.background[c.text] {
		cs.forget(c)
	}
	return c.status
}

func (cs *commands) forget(c *command) {
	delete(cs.background, c.text)
	cs.all = slices.DeleteFunc(cs.all, func(other *command) bool { return other == c })
}

func (cs *commands) reported(text string, background bool) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.background[text] = background
}

func (cs *commands) isBackground(c *command) (background, known bool) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	background, known = cs.background[c.text]
	return background, known
}

// AwaitBackground gives the commands in the background some time to finish, and says what became of them, or "" if there are none.
func (c *Conversation) AwaitBackground(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, min(2*time.Minute, c.driver.Silence))
	defer cancel()
	cs := &c.commands
	cs.mu.Lock()
	waiting := slices.DeleteFunc(slices.Clone(cs.all), func(c *command) bool { return !cs.background[c.text] })
	cs.mu.Unlock()

	var text strings.Builder
	for _, command := range waiting {
		c.driver.Log.Phase("waiting for a command in the background: " + command.text)
		select {
		case <-command.done:
		case <-ctx.Done():
		}
		state := "still running"
		select {
		case <-command.done:
			state = fmt.Sprint("exit status ", command.status)
			cs.mu.Lock()
			cs.forget(command)
			cs.mu.Unlock()
		default:
		}
		fmt.Fprintf(&text, "$ %.500s\n%s\n(%s)\n", command.text, &command.output, state)
	}
	return text.String()
}

// tail keeps the end of what is written to it. It is safe for concurrent use.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(data []byte) (int, error) {
	const size = 6 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, data[max(0, len(data)-size):]...)
	t.text = t.text[max(0, len(t.text)-size):]
	return len(data), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.ToValidUTF8(string(t.text), "")
}

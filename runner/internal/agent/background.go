package agent

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"seconder/runner/internal/route"
)

// commands lets those that a model has put in the background outlast its turn. OpenCode tells the
// model to end the turn and wait for them, and then exits, which kills their shells.
type commands struct {
	life       context.Context // ends with the conversation
	background sync.Map        // true or false by a command's text, for those that OpenCode has reported without an exit status

	mu  sync.Mutex
	all []*command
}

// command is a shell call. Its status is set once done is closed.
type command struct {
	text   string
	shell  io.Writer // OpenCode's end, which may have gone
	output tail
	done   chan struct{}
	status int
}

func (c *command) Write(data []byte) (int, error) {
	_, _ = c.shell.Write(data)
	return c.output.Write(data)
}

// run carries out a call. If its shell goes, it is ended, unless it is in the background.
func (cs *commands) run(shell context.Context, call route.Call, do func(context.Context, io.Writer) int) int {
	c := &command{text: call.Command, shell: call.Stdout, done: make(chan struct{})}
	cs.mu.Lock()
	cs.all = append(cs.all, c)
	cs.mu.Unlock()

	ctx, end := context.WithCancel(cs.life)
	defer end()
	defer context.AfterFunc(shell, func() {
		// OpenCode's report may be read a moment after the shell has gone.
		background, known := cs.background.Load(c.text)
		for waited := 0; !known && waited < 200; waited++ {
			time.Sleep(10 * time.Millisecond)
			background, known = cs.background.Load(c.text)
		}
		if background != true {
			end()
		}
	})()
	c.status = do(ctx, c)
	close(c.done)
	if !cs.inBackground(c) {
		cs.forget(c)
	}
	return c.status
}

func (cs *commands) inBackground(c *command) bool {
	background, _ := cs.background.Load(c.text)
	return background == true
}

func (cs *commands) forget(c *command) {
	cs.background.Delete(c.text)
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.all = slices.DeleteFunc(cs.all, func(other *command) bool { return other == c })
}

func (cs *commands) backgrounded() []*command {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(cs.all), func(c *command) bool { return !cs.inBackground(c) })
}

// StillRunning returns the commands in the background that have not ended, masked.
func (c *Conversation) StillRunning() (texts []string) {
	for _, command := range c.commands.backgrounded() {
		select {
		case <-command.done:
		default:
			texts = append(texts, c.driver.Log.Masker.Text(command.text))
		}
	}
	return texts
}

// AwaitBackground gives the commands in the background some time to finish, and says what became of them, or "" if there are none.
func (c *Conversation) AwaitBackground(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, min(2*time.Minute, c.driver.Silence))
	defer cancel()
	cs := &c.commands
	var text strings.Builder
	for _, command := range cs.backgrounded() {
		c.driver.Log.Phase("waiting for a command in the background: " + command.text)
		select {
		case <-command.done:
		case <-ctx.Done():
		}
		state := "still running"
		select {
		case <-command.done:
			state = fmt.Sprint("exit status ", command.status)
			cs.forget(command)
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

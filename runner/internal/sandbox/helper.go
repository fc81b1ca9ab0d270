package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"seconder/runner/internal/fdpass"
)

// helperName is the first argument of a helper process, by which Main recognises one.
const helperName = "seconder-sandbox"

// mode is what a helper process is for.
type mode int

const (
	supervise   mode = iota // the supervisor, which starts OpenCode and the launchers
	runCommands             // a launcher with no way to the host's network
	runSetup                // a launcher with the host's network
)

// verb is what a request asks for.
type verb int

const (
	configure    verb = iota // the first request: be a helper of this Mode for the Layout, and reply when ready
	runProgram               // with Args and Env, in the folder Path
	runLauncher              // of this Mode
	openFile                 // at Path
	listenOnPort             // for the runner, where commands reach Port of localhost; 0 is any
	measureDisk
	cancel // end the program of the request with this ID
)

type request struct {
	ID        int
	Do        verb
	Layout    *layout
	Mode      mode
	Args, Env []string
	Path      string
	Port      uint16
	Streams   []int // for each file that comes with it, the descriptor that the program gets it as
}

// reply ends a request. As an error, it still matches fs.ErrNotExist and its like.
type reply struct {
	ID, Exit int
	Failure  string
	Errno    syscall.Errno
	Files    int // 1 if a file comes with it

	file *os.File
}

func (r reply) Error() string { return r.Failure }
func (r reply) Unwrap() error { return r.Errno }

// link is either end of the connection between the runner and a helper.
type link struct {
	*fdpass.Conn
	*gob.Decoder
	sending sync.Mutex
	encoder *gob.Encoder
	message bytes.Buffer
}

func newLink(conn *fdpass.Conn) *link {
	l := &link{Conn: conn, Decoder: gob.NewDecoder(conn)}
	l.encoder = gob.NewEncoder(&l.message)
	return l
}

func (l *link) send(message any, files ...*os.File) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	defer l.message.Reset()
	if err := l.encoder.Encode(message); err != nil {
		return err
	}
	return l.Send(l.message.Bytes(), files...)
}

var errGone = errors.New("the sandbox has ended")

// helper is the runner's side of a supervisor or a launcher. The link is its stdin, and closing that ends it and all below it.
type helper struct {
	*link
	wait func() error // for its process

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan reply // nil once it has gone
}

func newHelper(conn *fdpass.Conn, wait func() error) *helper {
	h := &helper{link: newLink(conn), wait: sync.OnceValue(wait), waiting: map[int]chan reply{}}
	go h.deliverReplies()
	return h
}

func (h *helper) deliverReplies() {
	for r := (reply{}); h.Decode(&r) == nil; r = (reply{}) {
		r.file = cmp.Or(h.Take(r.Files)...)
		h.mu.Lock()
		h.waiting[r.ID] <- r
		delete(h.waiting, r.ID)
		h.mu.Unlock()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, answer := range h.waiting {
		close(answer)
	}
	h.waiting = nil
}

// call sends a request with the streams that are not nil, and waits for the reply, also after ctx has ended.
func (h *helper) call(ctx context.Context, req request, streams ...*os.File) (reply, error) {
	var files []*os.File
	for fd, stream := range streams {
		if stream != nil {
			files, req.Streams = append(files, stream), append(req.Streams, fd)
		}
	}
	answer := make(chan reply, 1)
	h.mu.Lock()
	if h.waiting != nil {
		h.lastID++
		req.ID, h.waiting[h.lastID] = h.lastID, answer
	}
	h.mu.Unlock()
	if req.ID == 0 || h.send(req, files...) != nil {
		return reply{}, errGone
	}
	stop := context.AfterFunc(ctx, func() { _ = h.send(request{ID: req.ID, Do: cancel}) })
	r, answered := <-answer
	switch {
	case !stop():
		return r, context.Cause(ctx)
	case !answered:
		return r, errGone
	case r.Failure != "":
		return r, r
	}
	return r, nil
}

func startSupervisor(level Level) (*helper, error) {
	conn, theirs, err := fdpass.Pair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd := &exec.Cmd{Path: self(), Args: []string{helperName}, Env: []string{}, Dir: "/", Stdin: theirs, SysProcAttr: helperAttributes(level, supervise)}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return newHelper(conn, cmd.Wait), nil
}

// startLauncher has the supervisor start a launcher, which thereby shares its layers and dies with it.
func (b *Box) startLauncher(ctx context.Context, m mode) (*helper, error) {
	conn, theirs, err := fdpass.Pair()
	if err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	go func() {
		defer theirs.Close() // Not earlier: macOS can shut a socket down whose only copy is in transit.
		_, err := b.supervisor.call(context.Background(), request{Do: runLauncher, Mode: m}, theirs)
		ended <- err
	}()
	launcher := newHelper(conn, func() error { return <-ended })
	if _, err := launcher.call(ctx, request{Do: configure, Layout: &b.layout, Mode: m}); err != nil {
		launcher.stop()
		return nil, cmp.Or(launcher.wait(), err)
	}
	return launcher, nil
}

func (h *helper) run(ctx context.Context, call Call) (int, error) {
	if len(call.Args) == 0 {
		return 0, errors.New("no program to run")
	} else if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	r, err := h.call(ctx, request{Do: runProgram, Args: call.Args, Env: call.Env, Path: call.Dir}, call.Stdin, call.Stdout, call.Stderr)
	return r.Exit, err
}

// stop returns once the helper and every process below it are gone.
func (h *helper) stop() {
	if h != nil {
		h.Close()
		_ = h.wait()
	}
}

//go:build linux || darwin

package sandbox

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"sync"

	"seconder/runner/internal/fdpass"
)

// helperName is the first argument of a helper process, by which Main recognises one.
const helperName = "seconder-sandbox"

var errGone = errors.New("the sandbox has ended")

// helper is the runner's connection to a supervisor or a launcher.
type helper struct {
	control *net.UnixConn // the helper's stdin; closing it ends the helper and all below it
	wait    func()
	sending sync.Mutex
}

func startSupervisor(ctx context.Context, l *layout) (*helper, error) {
	control, theirs, err := fdpass.Pair()
	if err != nil {
		return nil, err
	}
	c := helperConfig{Layout: l, Mode: supervise}
	supervisor := &exec.Cmd{Path: self(), Args: []string{helperName}, Env: []string{}, Dir: "/", Stdin: theirs, SysProcAttr: c.attributes()}
	err = supervisor.Start()
	theirs.Close()
	if err != nil {
		return nil, errors.Join(err, control.Close())
	}
	return (&helper{control: control, wait: func() { _ = supervisor.Wait() }}).configure(ctx, c)
}

// startLauncher has the supervisor start a launcher, which thereby shares its layers and dies with it.
func (h *helper) startLauncher(ctx context.Context, c helperConfig) (*helper, error) {
	control, theirs, err := fdpass.Pair()
	if err != nil {
		return nil, err
	}
	conn, err := h.send(request{Launch: c.Mode}, theirs, nil, nil)
	theirs.Close()
	if err != nil {
		return nil, errors.Join(err, control.Close())
	}
	var launch reply
	launcher, err := (&helper{control: control, wait: func() { launch, _ = receiveReply(conn); conn.Close() }}).configure(ctx, c)
	return launcher, cmp.Or(launch.err(), err)
}

// configure sends a new helper its config and waits until it is ready, or else stops it.
func (h *helper) configure(ctx context.Context, c helperConfig) (*helper, error) {
	stop := context.AfterFunc(ctx, func() { h.control.Close() })
	_ = gob.NewEncoder(h.control).Encode(c) // If it has died, the reply says so.
	_, err := receiveReply(h.control)
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		h.stop()
		return nil, err
	}
	return h, nil
}

// stop returns once the helper and every process below it are gone.
func (h *helper) stop() {
	if h != nil {
		h.control.Close()
		h.wait()
	}
}

func (h *helper) run(ctx context.Context, call Call) (int, error) {
	if len(call.Args) == 0 {
		return 0, errors.New("no program to run")
	}
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	conn, err := h.send(request{Args: call.Args, Env: call.Env, Dir: call.Dir}, call.Stdin, call.Stdout, call.Stderr)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	stop := context.AfterFunc(ctx, func() { _ = conn.CloseWrite() })
	result, err := receiveReply(conn)
	if !stop() {
		err = context.Cause(ctx)
	}
	return result.Exit, err
}

// measureDisk returns once the supervisor has done so. If it has gone, so have the commands.
func (h *helper) measureDisk() {
	if conn, err := h.send(request{Measure: true}); err == nil {
		_, _ = receiveReply(conn)
		conn.Close()
	}
}

func (h *helper) listen(port uint16) (net.Listener, error) {
	socket, err := h.open(request{Listen: true, Port: port})
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	return net.FileListener(socket)
}

// open makes a request that is answered with a file.
func (h *helper) open(req request) (*os.File, error) {
	conn, err := h.send(req)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if files, _ := fdpass.Receive(conn, req.Open); len(files) == 1 {
		return files[0], nil
	}
	_, err = receiveReply(conn)
	return nil, cmp.Or(err, errGone)
}

// send opens a connection for one request, and hands it to the helper with the streams.
func (h *helper) send(req request, streams ...*os.File) (*net.UnixConn, error) {
	for i, stream := range streams {
		if stream == nil {
			null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
			if err != nil {
				return nil, err
			}
			defer null.Close()
			streams[i] = null
		}
	}
	conn, theirs, err := fdpass.Pair()
	if err != nil {
		return nil, err
	}
	h.sending.Lock()
	if err = fdpass.Send(h.control, append([]*os.File{theirs}, streams...)...); err == nil {
		// Wait for the receipt: macOS can shut a socket down whose only copy is in transit.
		_, err = h.control.Read(make([]byte, 1))
	}
	h.sending.Unlock()
	theirs.Close()
	if err == nil {
		err = gob.NewEncoder(conn).Encode(req)
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("%w: %w", errGone, err)
	}
	return conn, nil
}

func receiveReply(conn *net.UnixConn) (reply, error) {
	var r reply
	if gob.NewDecoder(conn).Decode(&r) != nil {
		return r, errGone
	}
	return r, r.err()
}

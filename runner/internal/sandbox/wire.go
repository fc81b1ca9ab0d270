package sandbox

import (
	"errors"
	"syscall"
)

// mode is what a helper process is for.
type mode int

const (
	supervise   mode = iota // the supervisor, which starts OpenCode and the launchers
	runCommands             // a launcher with no way to the host's network
	runSetup                // a launcher with the host's network
)

// helperConfig is the first message to a helper, which replies once it is ready.
type helperConfig struct {
	Layout *layout
	Mode   mode
}

// request asks a helper for one thing, on a socket of its own. Hanging up cancels it.
// Keep its type flat: gob describes and compiles it anew for each shell call.
type request struct {
	Args, Env []string // run this,
	Dir       string
	Launch    mode   // or start a launcher,
	Open      string // or open this file,
	Listen    bool   // or listen, for the runner, where commands reach Port of localhost; 0 is any
	Port      uint16
	Measure   bool // or measure the disk now
}

// reply ends a request.
type reply struct {
	Exit  int
	Error string
	Errno syscall.Errno
}

func failure(err error) reply {
	if err == nil {
		return reply{}
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	return reply{Error: err.Error(), Errno: errno}
}

func (r reply) err() error {
	if r.Error == "" {
		return nil
	}
	return helperError{r.Error, r.Errno}
}

// helperError is an error in a helper, which errors.Is can still match with fs.ErrNotExist and its like.
type helperError struct {
	message string
	errno   syscall.Errno
}

func (e helperError) Error() string { return e.message }
func (e helperError) Unwrap() error { return e.errno }

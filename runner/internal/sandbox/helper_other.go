//go:build !linux && !darwin

package sandbox

import (
	"context"
	"errors"
	"net"
	"os"
	"runtime"
)

var errUnsupported = errors.New("runs need Linux or macOS, and this is " + runtime.GOOS + "; on Windows use WSL 2 (the gate and its hooks work here)")

// Main does nothing: there are no helpers on this system.
func Main() {}

type helper struct{}

// NoLoopback says that there is no sandbox to have one.
func NoLoopback() error { return errUnsupported }

func freeSpace(string) int64 { return 0 }
func machineMemory() int64   { return 0 }
func supported() error       { return errUnsupported }
func confinesSignals() error { return errUnsupported }

func startSupervisor(context.Context, *layout) (*helper, error) { return nil, errUnsupported }
func (*helper) startLauncher(context.Context, helperConfig) (*helper, error) {
	return nil, errUnsupported
}
func (*helper) run(context.Context, Call) (int, error) { return 0, errUnsupported }
func (*helper) open(request) (*os.File, error)         { return nil, errUnsupported }
func (*helper) listen(uint16) (net.Listener, error)    { return nil, errUnsupported }
func (*helper) measureDisk()                           {}
func (*helper) stop()                                  {}

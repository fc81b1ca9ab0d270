//go:build !linux && !darwin

package sandbox

import (
	"context"
	"errors"
	"syscall"
)

// Main does nothing: there are no helpers on this system.
func Main() {}

// NoLoopback says that there is no sandbox to have one.
func NoLoopback() error { return errors.ErrUnsupported }

func confinesSignals() error                            { return errors.ErrUnsupported }
func (*planner) copyDependencies(context.Context) error { return nil }
func self() string                                      { return "" }
func freeSpace(string) int64                            { return 0 }
func machineMemory() int64                              { return 0 }
func helperAttributes(Level, mode) *syscall.SysProcAttr { return nil }

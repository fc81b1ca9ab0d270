//go:build !unix

package runner

import "syscall"

func detached() *syscall.SysProcAttr { return nil }

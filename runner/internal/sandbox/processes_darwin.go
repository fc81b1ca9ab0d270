package sandbox

import (
	"bytes"
	"crypto/rand"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

func self() string {
	path, _ := os.Executable() // Starting "" fails, and says so.
	return path
}

func isMainThread() bool { return false }

func commandAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func processes() (table []process) {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	for _, info := range all {
		pid := int(info.Proc.P_pid)
		session, _ := unix.Getsid(pid)
		table = append(table, process{pid, int(info.Eproc.Ppid), session})
	}
	return table
}

// macOS lets no process adopt orphans, so a daemon is known by a variable that it inherits.

var mark = sync.OnceValue(func() string { return "SECONDER_BOX=" + rand.Text() })

func marked(env []string) []string { return append(env, mark()) }

func killStrays() {
	variable := []byte(mark())
	killTree(func(p process) bool {
		argsAndEnv, _ := unix.SysctlRaw("kern.procargs2", p.pid)
		return bytes.Contains(argsAndEnv, variable)
	})
}

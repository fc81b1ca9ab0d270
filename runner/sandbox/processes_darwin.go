package sandbox

import (
	"bytes"
	"os"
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

func marked(env []string, mark string) []string { return append(env, "SECONDER_BOX="+mark) }

func killStrays(mark string) {
	variable := []byte("\x00" + marked(nil, mark)[0] + "\x00")
	killTree(func(p process) bool {
		argsAndEnv, _ := unix.SysctlRaw("kern.procargs2", p.pid)
		return bytes.Contains(argsAndEnv, variable)
	})
}

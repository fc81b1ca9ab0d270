package sandbox

import (
	"bytes"
	"crypto/rand"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func self() string {
	path, _ := os.Executable() // Starting "" fails, and says so.
	return path
}

func isMainThread() bool { return false }

func commandAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// processes returns the whole process table, which takes one call here.
func processes(map[int]bool) (table []process) {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	for _, info := range all {
		pid := int(info.Proc.P_pid)
		session, _ := unix.Getsid(pid)
		table = append(table, process{pid: pid, parent: int(info.Eproc.Ppid), session: session})
	}
	return table
}

func machineMemory() int64 {
	bytes, _ := unix.SysctlUint64("hw.memsize")
	return int64(bytes)
}

// measureMemory fills in what each process uses, as Activity Monitor counts it, and returns the sum.
func (*server) measureMemory(table []process) (total int64) {
	for i, p := range table {
		const pidRusage, footprint = 9, 9 // the call behind proc_pid_rusage; ri_phys_footprint
		var usage [12]uint64              // struct rusage_info_v0
		_, _, _ = syscall.Syscall6(syscall.SYS_PROC_INFO, pidRusage, uintptr(p.pid), 0, 0, uintptr(unsafe.Pointer(&usage)), 0)
		table[i].memory = int64(usage[footprint])
		total += table[i].memory
	}
	return total
}

// macOS lets no process adopt orphans, so a daemon is known by a variable that it inherits.

var mark = sync.OnceValue(func() string { return "SECONDER_BOX=" + rand.Text() })

func marked(env []string) []string { return append(env, mark()) }

func isMarked(p process) bool {
	argsAndEnv, _ := unix.SysctlRaw("kern.procargs2", p.pid)
	return bytes.Contains(argsAndEnv, []byte(mark()))
}

func killStrays() { killTree(isMarked) }

var seenMarked sync.Map // by process id and session, since reading the environment is slow

func isCommand(p process) bool {
	if p.parent != 1 {
		return p.parent == os.Getpid()
	}
	key := [2]int{p.pid, p.session}
	if _, seen := seenMarked.Load(key); !seen {
		seenMarked.Store(key, isMarked(p))
	}
	found, _ := seenMarked.Load(key)
	return found == true
}

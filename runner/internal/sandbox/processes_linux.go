package sandbox

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"syscall"
)

// self names this program even after its file was replaced or covered.
func self() string { return "/proc/self/exe" }

func isMainThread() bool { return syscall.Gettid() == os.Getpid() }

func commandAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

func processes() (table []process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
		p := process{pid: pid}
		if _, err := fmt.Sscan(string(afterName), new(string), &p.parent, new(int), &p.session); err == nil {
			table = append(table, p)
		}
	}
	return table
}

// A helper adopts every orphan below it, so its descendants can be found without marking them.

func marked(env []string) []string { return env }
func killStrays()                  {}

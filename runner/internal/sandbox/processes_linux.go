package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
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

// processes returns the process table, less those in skip, from which it drops the ones that have ended.
func processes(skip map[int]bool) (table []process) {
	entries, _ := os.ReadDir("/proc")
	live := map[int]bool{}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if live[pid] = true; err != nil || skip[pid] {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 21 {
			field := func(i int) int { n, _ := strconv.Atoi(string(fields[i])); return n }
			table = append(table, process{pid, field(1), field(3), int64(field(17)), int64(field(21)) * int64(os.Getpagesize())})
		}
	}
	maps.DeleteFunc(skip, func(pid int, _ bool) bool { return !live[pid] })
	return table
}

func machineMemory() int64 {
	var info syscall.Sysinfo_t
	_ = syscall.Sysinfo(&info) // It cannot fail.
	return int64(info.Totalram) * int64(info.Unit)
}

// measureMemory returns what the processes use together. If that seems too much, it takes the
// time to count the pages that they share only once, and none that a file on disk backs.
func (s *server) measureMemory(table []process) int64 {
	var shm syscall.Statfs_t
	if s.Level == Full {
		_ = syscall.Statfs("/dev/shm", &shm)
	}
	inFiles := int64(shm.Blocks-shm.Bfree) * int64(shm.Bsize) //nolint:unconvert // Its type differs by processor.
	total := func() int64 { return inFiles + sum(table, func(p process) int64 { return p.memory }) }
	if total() <= s.Limits.Memory {
		return total()
	}
	for i, p := range table {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", p.pid))
		if !errors.Is(err, os.ErrPermission) {
			table[i].memory = (numberAfter(text, "Pss_Anon:") + numberAfter(text, "Pss_Shmem:") + numberAfter(text, "SwapPss:")) << 10
		}
	}
	return total()
}

// numberAfter reads the value of a line in a file of /proc, or 0.
func numberAfter(text []byte, name string) (value int64) {
	_, text, _ = bytes.Cut(text, []byte("\n"+name))
	_, _ = fmt.Sscan(string(text), &value)
	return value
}

// A helper adopts every orphan below it, so its descendants can be found without marking them.

func marked(env []string) []string { return env }
func isCommand(p process) bool     { return p.parent == os.Getpid() }
func killStrays()                  {}

//go:build linux || darwin

package sandbox

import (
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The limits are kept by measuring, since a user without root has no cgroup, and
// the kernel's rlimits count by process or by user rather than by sandbox.
const (
	measureEvery      = 50 * time.Millisecond
	pausePerFile      = 200 * time.Microsecond // between counts of the files: about 50 times what counting one takes
	threadsPerProcess = 16                     // so many count as one
	diskFull          = syscall.SIGUSR1        // from the supervisor to a launcher
)

// watchProcesses keeps a launcher's commands within their memory and number of processes.
func (s *server) watchProcesses() {
	full, tick := make(chan os.Signal, 1), time.Tick(measureEvery)
	signal.Notify(full, diskFull)
	limits, foreign := s.Limits, map[int]bool{}
	for {
		select {
		case <-full:
			s.endLargest(commandProcesses(foreign), func(process) int64 { return 0 })
		case <-tick:
		}
		if s.idle() {
			continue
		}
		table := commandProcesses(foreign)
		count := func(p process) int64 { return max(p.threads, threadsPerProcess) }
		memory := func(p process) int64 { return p.memory }
		switch {
		case len(table) == 0:
		case sum(table, count) > limits.Processes*threadsPerProcess:
			s.note("a command was ended, since more than %d processes ran at once (max_processes). Run fewer side by side.", limits.Processes)
			s.endLargest(table, count)
		case s.measureMemory(table) > limits.Memory:
			s.note("a command was ended, since more than %s of memory was in use (max_memory). Look for a leak, or do less at once.", size(limits.Memory))
			s.endLargest(table, memory)
		}
	}
}

// idle reports whether no command can be running. Only on Linux is every orphan the helper's child.
func (c *children) idle() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return runtime.GOOS == "linux" && !c.reap()
}

func sum(table []process, use func(process) int64) (total int64) {
	for _, p := range table {
		total += use(p)
	}
	return total
}

// commandProcesses returns the processes that this helper's commands started, each with the session of its
// topmost ancestor, which tells the command. Foreign remembers the others, so that they are not read again.
func commandProcesses(foreign map[int]bool) (ours []process) {
	table := map[int]process{}
	for _, p := range processes(foreign) {
		table[p.pid] = p
	}
	for _, p := range table {
		top := p
		for steps := len(table); steps > 0 && !isCommand(top) && table[top.parent].pid != 0; steps-- {
			top = table[top.parent]
		}
		switch {
		case !isCommand(top):
			// If an ancestor has just ended, the process may yet turn out to be adopted.
			foreign[p.pid] = top.parent == 0 || foreign[top.parent]
		case top.session != os.Getpid(): // A child that is still being started shares the helper's session.
			p.session = top.session
			ours = append(ours, p)
		}
	}
	return ours
}

// endLargest ends the command that uses more than half, or else all of them.
func (s *server) endLargest(table []process, use func(process) int64) {
	total, bySession := sum(table, use), map[int]int64{}
	for _, p := range table {
		bySession[p.session] += use(p)
	}
	for session, used := range bySession {
		if used > total/2 {
			table = slices.DeleteFunc(table, func(p process) bool { return p.session != session })
		}
	}
	pids, sessions := map[int]bool{}, map[int]bool{}
	for _, p := range table {
		pids[p.pid], sessions[p.session] = true, true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	killTree(func(p process) bool { return pids[p.pid] || sessions[p.session] })
}

// diskUse is what the supervisor knows of the disk.
type diskUse struct {
	mu          sync.Mutex
	start, next time.Time // of the sandbox; of the next count
	free, used  int64     // at the last count
	reserve     int64     // what must stay free
}

func (s *server) watchDisk() {
	d := &s.disk
	d.start, d.next, d.free = time.Now(), time.Now().Add(time.Second), freeSpace(s.Scratch)
	d.reserve = min(d.free/2, 1e9)
	go func() {
		for range time.Tick(measureEvery) {
			s.measureDisk(false)
		}
	}()
}

// measureDisk has the commands ended when they have written too much and go on writing, or fill the disk in any
// way. The files are counted only now and then, or when the disk has lost enough room for the cap to be near.
func (s *server) measureDisk(asked bool) {
	l, d := s.layout, &s.disk
	d.mu.Lock()
	defer d.mu.Unlock()
	free, before := freeSpace(l.Scratch), d.used
	lost := d.free - free
	full := lost >= diskSlack && free < d.reserve
	near := lost >= diskSlack && before+lost >= l.Limits.Disk || asked && max(before, before+lost) >= l.Limits.Disk/2
	if time.Now().Before(d.next) && !full && !near {
		return
	}
	used, files := l.written(d.start)
	d.free, d.used, d.next = free, used, time.Now().Add(max(time.Second, time.Duration(files)*pausePerFile))
	switch {
	case d.used >= l.Limits.Disk && (before < l.Limits.Disk || d.used > before+diskSlack):
		l.noteDiskLimit()
	case full:
		l.note("the disk has only %s left, so any command that was running was ended. Delete large files before you write others.", size(free))
	default:
		return
	}
	s.signalLaunchers(diskFull)
}

func (l *layout) noteDiskLimit() {
	l.note("the files that commands wrote have reached %s (max_disk), so any that was running was ended. Delete large files before you write others.", size(l.Limits.Disk))
}

// limitFileSize bounds the files that measureDisk cannot count, such as those that are open but deleted.
func (s *server) limitFileSize() error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_FSIZE, &limit); err != nil || s.mode == supervise {
		return err
	}
	most := uint64(s.Limits.Disk)
	return unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: min(limit.Cur, most), Max: min(limit.Max, most)})
}

func freeSpace(dir string) int64 {
	var stat unix.Statfs_t
	_ = unix.Statfs(dir, &stat)                   // Then only the files are counted.
	return int64(stat.Bavail) * int64(stat.Bsize) //nolint:unconvert // Its type differs by system.
}

// written returns the room taken by the files that have changed since a time, and how many it looked at.
func (l *layout) written(since time.Time) (total int64, files int) {
	tops := []string{l.Scratch}
	if !l.ReadOnly {
		tops = append([]string{l.Scratch, l.Checkout}, l.GitWritable...)
	}
	for _, top := range tops {
		_ = filepath.WalkDir(top, func(path string, _ fs.DirEntry, _ error) error {
			if path == l.Scratch+"/layers" { // the user's folders, seen through the overlays
				return fs.SkipDir
			}
			files++
			var stat unix.Stat_t
			// A file's time comes from a coarser clock.
			if unix.Lstat(path, &stat) == nil && stat.Ctim.Nano() > since.Add(-10*time.Millisecond).UnixNano() {
				if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
					stat.Blocks /= max(int64(stat.Nlink), 1)
				}
				total += stat.Blocks * 512
			}
			return nil
		})
	}
	return total, files
}

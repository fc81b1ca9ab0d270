package shim

import "syscall"

// Go initialises this package before os, so the arguments come from the kernel.
// If they cannot be read whole, main's own call of Main does the work.
func init() {
	file, err := syscall.Open("/proc/self/cmdline", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	var line [4096]byte
	n, err := syscall.Read(file, line[:])
	_ = syscall.Close(file)
	if err != nil || n == len(line) {
		return
	}
	var args []string
	for start, end := 0, 0; end < n; end++ {
		if line[end] == 0 {
			args, start = append(args, string(line[start:end])), end+1
		}
	}
	if len(args) > 0 {
		Main(args)
	}
}

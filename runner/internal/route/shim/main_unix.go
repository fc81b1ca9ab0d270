//go:build unix

package shim

import "syscall"

// commandLine is not on the stack, which would have to grow.
var commandLine [4096]byte

// Go initialises this package before os, so the arguments come from Linux.
// If they cannot be read whole, main's own call of Main does the work.
func init() {
	file, _ := syscall.Open("/proc/self/cmdline", syscall.O_RDONLY|syscall.O_CLOEXEC, 0) // If this fails, so does the reading.
	n, _ := syscall.Read(file, commandLine[:])
	_ = syscall.Close(file)
	var args []string
	for start, end := 0, 0; end < n; end++ {
		if commandLine[end] == 0 {
			args, start = append(args, string(commandLine[start:end])), end+1
		}
	}
	if args != nil && n < len(commandLine) {
		Main(args)
	}
}

// Main returns only if args are not those of the shell.
func Main(args []string) {
	folder := len(args[0]) - len("/"+Name)
	if folder < 0 || args[0][folder:] != "/"+Name {
		return
	}
	status, err := Refused, error(syscall.EINVAL)
	if len(args) == 3 && args[1] == "-c" {
		status, err = forward(args[0][:folder], args[2])
	}
	if err != nil {
		_, _ = syscall.Write(syscall.Stderr, []byte("DENY: the runner did not answer: "+err.Error()+"\n"))
		status = Refused
	}
	syscall.Exit(status)
}

func forward(folder, command string) (int, error) {
	dir, err := syscall.Getwd()
	if err != nil {
		return 0, err
	}
	// A relative address stays short, wherever the route is.
	if err := syscall.Chdir(folder); err != nil {
		return 0, err
	}
	conn, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return 0, err
	}
	if err := syscall.Connect(conn, &syscall.SockaddrUnix{Name: Socket}); err != nil {
		return 0, err
	}
	rest, streams := []byte(dir+"\x00"+command+"\x00"), syscall.UnixRights(syscall.Stdout, syscall.Stderr)
	for len(rest) > 0 {
		sent, err := syscall.SendmsgN(conn, rest, streams, nil, 0)
		if err != nil {
			return 0, err
		}
		rest, streams = rest[sent:], nil
	}
	var status [1]byte
	n, err := syscall.Read(conn, status[:])
	if n == 0 {
		err = syscall.ECONNRESET
	}
	return int(status[0]), err
}

package sandbox

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// What seccomp does with a system call.
const (
	allow       = unix.SECCOMP_RET_ALLOW
	refuse      = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	noSuchCall  = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS) // programs fall back as on an older kernel
	unsupported = unix.SECCOMP_RET_ERRNO | uint32(unix.EOPNOTSUPP)
	askBroker   = unix.SECCOMP_RET_USER_NOTIF // the broker makes the call, or refuses it
)

// newestCall is the last system call that these rules were written with in mind.
const newestCall = unix.SYS_FILE_SETATTR

// rule gives the outcome of a call whose arguments all match. The first rule counts; without one a call is allowed.
type rule struct {
	outcome uint32
	call    uint32
	args    []match
}

// match holds if the masked low half of an argument has the value.
type match struct{ index, mask, value uint32 }

func arg(index uint32, value int) match { return match{index, ^uint32(0), uint32(value)} }

func bits(index, flags uint32) match { return match{index, flags, flags} }

func when(outcome, call uint32, args ...match) []rule { return []rule{{outcome, call, args}} }

func always(outcome uint32, calls ...uint32) (rules []rule) {
	for _, call := range calls {
		rules = append(rules, rule{outcome: outcome, call: call})
	}
	return rules
}

// commonRules cover what neither namespaces nor Landlock do.
func commonRules() []rule {
	return slices.Concat(
		always(noSuchCall, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY),
		always(noSuchCall, unix.SYS_IO_URING_SETUP), // Its operations pass no filter.
		always(refuse, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_SYSLOG, unix.SYS_OPEN_BY_HANDLE_AT),
		when(refuse, unix.SYS_IOCTL, arg(1, unix.TIOCSTI)),
		when(refuse, unix.SYS_IOCTL, arg(1, unix.TIOCLINUX)),
	)
}

func fullRules() []rule {
	rules := commonRules()
	// Other families, such as vsock, know no network namespace.
	for _, family := range []int{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK} {
		rules = append(rules, when(allow, unix.SYS_SOCKET, arg(0, family))...)
	}
	return slices.Concat(rules, always(refuse, unix.SYS_SOCKET), protect(os.Getpid()), protect(unix.Gettid()))
}

// protect keeps commands from signalling a process or thread of the launcher, or changing its limits.
func protect(id int) []rule {
	rules := slices.Concat(when(refuse, unix.SYS_TGKILL, arg(1, id)), when(refuse, unix.SYS_RT_TGSIGQUEUEINFO, arg(1, id)))
	for _, call := range []uint32{unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_PIDFD_OPEN, unix.SYS_PRLIMIT64} {
		rules = append(rules, when(refuse, call, arg(0, id))...)
	}
	return rules
}

// installFilter confines this thread, and returns the descriptor that the flags may ask for.
func installFilter(rules []rule, flags uintptr) (int, error) {
	arch, ok := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !ok {
		return 0, fmt.Errorf("the sandbox knows the system calls of amd64 and arm64, not of %s", runtime.GOARCH)
	}
	code := compile(arch, rules)
	program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	// Without SPEC_ALLOW, kernels before 5.16 slow every filtered process down.
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		flags|unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, os.NewSyscallError("seccomp", errno)
	}
	return int(fd), nil
}

func compile(arch uint32, rules []rule) []unix.SockFilter {
	const callAt, archAt, argsAt = 0, 4, 16 // in struct seccomp_data
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	skipUnless := func(test uint16, value uint32, count int) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: uint8(count)}
	}
	end := func(outcome uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: outcome}
	}

	// The calls of 32-bit programs have other numbers, so none is let through.
	code := []unix.SockFilter{
		load(archAt), skipUnless(unix.BPF_JEQ, arch, 2), load(callAt), skipUnless(unix.BPF_JGT, newestCall, 1), end(noSuchCall),
	}
	for _, r := range rules {
		if len(r.args) == 0 {
			code = append(code, skipUnless(unix.BPF_JEQ, r.call, 1), end(r.outcome))
			continue
		}
		code = append(code, skipUnless(unix.BPF_JEQ, r.call, 3*len(r.args)+2))
		for i, m := range r.args {
			code = append(code, load(argsAt+8*m.index), unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: m.mask},
				skipUnless(unix.BPF_JEQ, m.value, 3*(len(r.args)-1-i)+1))
		}
		code = append(code, end(r.outcome), load(callAt))
	}
	return append(code, end(allow))
}

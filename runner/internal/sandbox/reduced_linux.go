package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Versions of Landlock, by what they bring.
const (
	landlockUsable  = 3 // truncation
	landlockSignals = 6 // signals and abstract sockets
	landlockSockets = 9 // sockets with a path
)

// Landlock's rights to files, by what they are for.
const (
	readRights  = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR | unix.LANDLOCK_ACCESS_FS_EXECUTE
	writeRights = readRights | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE |
		unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO |
		unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR |
		unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	// Nothing gets these: the broker makes links, and moves files.
	linkRights = unix.LANDLOCK_ACCESS_FS_MAKE_SYM | unix.LANDLOCK_ACCESS_FS_REFER
	fileRights = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
)

// readableProcFiles are all that is readable of /proc, the rest of which shows other processes.
var readableProcFiles = []string{"/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/loadavg", "/proc/uptime", "/proc/version", "/proc/filesystems"}

func landlockVersion() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
}

func needLandlock(version int, kernel string) error {
	if have := landlockVersion(); have < version {
		return fmt.Errorf("this kernel has Landlock version %d, and version %d (%s) is needed", have, version, kernel)
	}
	return nil
}

// confinesSignals reports why Reduced, though it works, must not be chosen unasked.
func confinesSignals() error {
	if err := needLandlock(landlockSignals, "Linux 6.12"); err != nil {
		return fmt.Errorf("%w to keep commands from signalling your other processes; --containment reduced accepts that", err)
	}
	return nil
}

func (s *server) confineReduced() error {
	version := landlockVersion()
	if err := s.restrictFiles(version); err != nil {
		return err
	}
	calls := fileCalls()
	if s.brokersSockets() {
		calls = append(calls, socketCalls()...)
	}
	return (&broker{layout: s.layout, ports: &s.ports}).start(calls, s.reducedRules(version))
}

func (s *server) brokersSockets() bool {
	return s.mode == runCommands && s.Loopback && !s.ReadOnly
}

// ruleset is a Landlock ruleset in the making.
type ruleset struct {
	fd      uintptr
	handled uint64
	hidden  []string
}

func (s *server) restrictFiles(version int) error {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: writeRights | linkRights | unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK}
	if version >= landlockSignals {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	if version < landlockSockets {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	} else if s.mode == runCommands {
		attr.Handled_access_net = unix.LANDLOCK_ACCESS_NET_CONNECT_TCP // Only the broker connects.
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return os.NewSyscallError("make a Landlock ruleset", errno)
	}
	defer unix.Close(int(fd))
	r := ruleset{fd, attr.Handled_access_fs, slices.Concat(s.hidden, s.hiddenPaths())}
	var errs []error
	for _, m := range s.Mounts {
		if m.Access == writable {
			errs = append(errs, r.grant(m.Source, writeRights))
		} else if m.Access.showsSource() {
			errs = append(errs, r.grant(m.Source, readRights))
		}
	}
	for _, path := range readableProcFiles {
		errs = append(errs, r.add(path, readRights))
	}
	for _, name := range []string{"null", "zero", "full", "random", "urandom"} {
		errs = append(errs, r.add("/dev/"+name, writeRights))
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, fd, 0, 0); errno != 0 {
		errs = append(errs, os.NewSyscallError("enforce Landlock", errno))
	}
	return errors.Join(errs...)
}

// grant gives rights to a path, less what is hidden in it. Landlock cannot take
// a right back, so a folder with a secret in it is granted entry by entry.
func (r ruleset) grant(path string, rights uint64) error {
	if slices.Contains(r.hidden, path) {
		return nil
	}
	if !holdsAny(path, r.hidden) {
		return r.add(path, rights)
	}
	errs := []error{r.add(path, unix.LANDLOCK_ACCESS_FS_READ_DIR)}
	entries, _ := os.ReadDir(path) // What is not listed is not granted.
	for _, entry := range entries {
		if entry.Type() != os.ModeSymlink {
			errs = append(errs, r.grant(filepath.Join(path, entry.Name()), rights))
		}
	}
	return errors.Join(errs...)
}

func (r ruleset) add(path string, rights uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil //nolint:nilerr // What is gone needs no rights.
	}
	defer unix.Close(fd)
	if !isKind(path, os.ModeDir) {
		rights &= fileRights
	}
	attr := unix.LandlockPathBeneathAttr{Allowed_access: rights & r.handled, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, r.fd, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&attr)), 0, 0, 0)
	if errno != 0 {
		return os.NewSyscallError("grant "+path, errno)
	}
	return nil
}

// Requests of ioctl that change a file through a descriptor opened only for reading.
const (
	setFileXattr   = 0x401c5820 // FS_IOC_FSSETXATTR
	setFileVersion = 0x40087602 // FS_IOC_SETVERSION
)

// reducedRules cover what Landlock leaves open and Full has namespaces for.
func (s *server) reducedRules(version int) []rule {
	rules := slices.Concat(commonRules(), always(noSuchCall, onAmd64[uint32](sysUtime, sysUtimes, sysFutimesat)...), // C libraries have long used utimensat.
		protect(os.Getpid()), protect(unix.Gettid()),
		when(refuse, unix.SYS_FCNTL, arg(1, unix.F_SETSIG)), // With F_SETOWN, it sends any signal.
		always(unsupported, unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT, unix.SYS_FILE_SETATTR,
			unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT),
		always(noSuchCall, unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_SEMGET, unix.SYS_SEMCTL,
			unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK),
		always(noSuchCall, map[string][]uint32{"amd64": {65, 220}, "arm64": {193, 192}}[runtime.GOARCH]...), // semop and semtimedop, which 386 lacks
		when(refuse, unix.SYS_UNSHARE, bits(0, unix.CLONE_NEWUSER)),
		when(refuse, unix.SYS_CLONE, bits(0, unix.CLONE_NEWUSER)),
		always(noSuchCall, unix.SYS_CLONE3), // Its flags are out of a filter's sight.
		when(allow, unix.SYS_SETPRIORITY, arg(0, unix.PRIO_PROCESS), arg(1, 0)),
		always(refuse, unix.SYS_SETPRIORITY, unix.SYS_IOPRIO_SET),
	)
	for _, request := range []int{unix.FS_IOC_SETFLAGS, unix.FS_IOC_ENABLE_VERITY, setFileXattr, setFileVersion} {
		rules = append(rules, when(refuse, unix.SYS_IOCTL, arg(1, request))...)
	}
	// These reach any process of the user's; 0 is the caller.
	for _, call := range []uint32{unix.SYS_PRLIMIT64, unix.SYS_SCHED_SETAFFINITY, unix.SYS_SCHED_SETSCHEDULER, unix.SYS_SCHED_SETPARAM, unix.SYS_SCHED_SETATTR} {
		rules = slices.Concat(rules, when(allow, call, arg(0, 0)), always(refuse, call))
	}
	return append(rules, s.socketRules(version)...)
}

func (s *server) socketRules(version int) (rules []rule) {
	if s.mode == runSetup {
		for _, family := range []int{unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK} {
			rules = append(rules, when(allow, unix.SYS_SOCKET, arg(0, family))...)
		}
	}
	if s.brokersSockets() {
		stream := match{1, 0xf, unix.SOCK_STREAM} // A datagram names its own address, where no broker sees it.
		for _, family := range []int{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6} {
			rules = slices.Concat(rules, when(allow, unix.SYS_SOCKET, arg(0, family), stream, arg(2, 0)),
				when(allow, unix.SYS_SOCKET, arg(0, family), stream, arg(2, unix.IPPROTO_TCP)))
		}
		// TCP Fast Open connects while it sends.
		rules = slices.Concat(rules, when(unsupported, unix.SYS_SENDTO, bits(3, unix.MSG_FASTOPEN)),
			when(unsupported, unix.SYS_SENDMSG, bits(2, unix.MSG_FASTOPEN)), when(unsupported, unix.SYS_SENDMMSG, bits(3, unix.MSG_FASTOPEN)),
			when(unsupported, unix.SYS_SETSOCKOPT, arg(1, unix.IPPROTO_TCP), arg(2, unix.TCP_FASTOPEN_CONNECT)))
	}
	if version >= landlockSockets {
		rules = slices.Concat(rules, when(allow, unix.SYS_SOCKET, arg(0, unix.AF_UNIX)), when(allow, unix.SYS_SOCKETPAIR, arg(0, unix.AF_UNIX)))
	}
	// One end of a pair of datagram sockets could still send to any path.
	for _, kind := range []uint32{unix.SOCK_STREAM, unix.SOCK_SEQPACKET} {
		rules = append(rules, when(allow, unix.SYS_SOCKETPAIR, arg(0, unix.AF_UNIX), match{1, 0xf, kind})...)
	}
	return append(rules, always(refuse, unix.SYS_SOCKET, unix.SYS_SOCKETPAIR)...)
}

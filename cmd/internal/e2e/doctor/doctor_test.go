//go:build linux

package doctor

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"unsafe"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"seconder/cmd/internal/e2e"
	"seconder/internal/environ/need"
	"seconder/internal/wipe"
	"seconder/runner"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// These transcripts have the commands of e2e.Runs, and:
//
//	listen NAME   greet whoever connects to a loopback port, which the variable then holds
//	nobody        make a home for an ordinary user, and have $AS run a program as that user
//	nolandlock    from now on, programs find that the kernel has no Landlock
//
// "sh $NO_NAMESPACES PROGRAM..." runs it as root of a user namespace in which no other can be made.
func TestDoctor(t *testing.T) {
	need.Program(t, "rg")
	params := e2e.Runs(t, "doctor", runner.PinnedOpenCode)
	// Each user namespace has its own limit, so the machine's stays as it is.
	script := filepath.Join(t.TempDir(), "no-namespaces")
	line := `exec unshare --user --map-root-user sh -ec 'echo 0 >/proc/sys/user/max_user_namespaces; exec "$@"' sh "$@"`
	if err := os.WriteFile(script, []byte(line), 0o600); err != nil {
		t.Fatal(err)
	}
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("NO_NAMESPACES", script)
		return setup(env)
	}
	params.Cmds["listen"], params.Cmds["nobody"], params.Cmds["nolandlock"] = listen, nobody, noLandlock
	testscript.Run(t, params)
}

func listen(ts *testscript.TestScript, _ bool, args []string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	ts.Defer(func() { _ = listener.Close() })
	ts.Setenv(args[0], fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			fmt.Fprintln(conn, "greetings from the host")
			_ = conn.Close()
		}
	}()
}

func nobody(ts *testscript.TestScript, _ bool, _ []string) {
	const id = 65534
	if os.Getuid() != 0 {
		ts.Setenv("AS", "exec") // The tests run as one already.
		return
	}
	// The test's own folders, and OpenCode's, are closed to other users.
	dir, err := os.MkdirTemp("", "seconder-nobody-")
	ts.Check(err)
	ts.Defer(func() { _ = wipe.All(dir) })
	home, bin := filepath.Join(dir, "home"), filepath.Join(dir, "bin")
	ts.Check(errors.Join(os.Chmod(dir, 0o755), os.Mkdir(bin, 0o755), os.Mkdir(home, 0o700), os.Chown(home, id, id)))
	ts.Check(ts.Exec("install", e2e.Binary, ts.Getenv("SECONDER_OPENCODE"), bin))
	ts.Setenv("AS", fmt.Sprintf("cd %[1]s && exec setpriv --reuid=%[2]d --regid=%[2]d --clear-groups env -i HOME=%[1]s PATH=%[3]s:/usr/local/bin:/usr/bin:/bin", home, id, bin))
}

// noLandlock filters the transcript's thread, which ends with it, and so the programs that it starts.
func noLandlock(ts *testscript.TestScript, _ bool, _ []string) {
	runtime.LockOSThread()
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the number of the call
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_LANDLOCK_CREATE_RULESET, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	ts.Check(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(program))); errno != 0 {
		ts.Check(errno)
	}
}

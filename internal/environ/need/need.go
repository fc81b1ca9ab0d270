// Package need lets a test say what it needs from the machine.
package need

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// Program returns the path of a program on PATH, or calls Missing.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name)
	}
	return path
}

// WriteProgram writes an executable file. A process that another test starts meanwhile
// would inherit it open for writing, and the kernel would then refuse to run it.
func WriteProgram(t testing.TB, path string, data []byte) {
	t.Helper()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, data, 0o755); err != nil {
		t.Fatal(err)
	}
}

// Missing skips the test for want of what; under CI=true it fails it, since CI installs everything.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is missing; .ci/run must install it", what)
	}
	t.Skipf("%s is missing", what)
}

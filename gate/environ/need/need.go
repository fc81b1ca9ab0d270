// Package need lets a test say what it needs from the machine.
package need

import (
	"os"
	"os/exec"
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

// Missing skips the test for want of what; under CI=true it fails it, since CI installs everything.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is missing; .ci/run must install it", what)
	}
	t.Skipf("%s is missing", what)
}

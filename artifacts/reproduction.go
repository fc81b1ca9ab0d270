package artifacts

import (
	"crypto/sha256"
	"fmt"
)

// Result is what the runner's own runs of a reproducer's test have shown.
type Result string

// The results.
const (
	Reproduced  Result = "reproduced"  // the test fails on the change, and passes on the base or with the fix
	Unconfirmed Result = "unconfirmed" // nothing was shown either way
	Refuted     Result = "refuted"     // the reproducer found no fault, and its test passes on the change
)

// Reproduction is an attempt to show a Finding with a test.
type Reproduction struct {
	Result  Result     `json:"result"`
	Command string     `json:"command"`
	Shown   string     `json:"shown"`          // what the runner saw, in a line
	Note    string     `json:"note,omitempty"` // the reproducer's own words
	Tests   []TestFile `json:"tests,omitempty"`
	Output  string     `json:"output,omitempty"` // the end of what the command printed on the change
	Fix     string     `json:"fix,omitempty"`    // a diff with which the command passes
}

// TestFile is one file of a Reproduction's test.
type TestFile struct {
	Path       string `json:"path"`
	Text       string `json:"text"`
	Executable bool   `json:"executable,omitempty"`
	Replaces   string `json:"replaces,omitempty"` // the SHA-256 of the file of that name that the change has, if any
}

// Is reports whether there is a Reproduction, and it has this result.
func (r *Reproduction) Is(result Result) bool { return r != nil && r.Result == result }

// ReproducedFirst orders findings for slices.SortStableFunc.
func ReproducedFirst(a, b Finding) int {
	switch x, y := a.Reproduction.Is(Reproduced), b.Reproduction.Is(Reproduced); {
	case x == y:
		return 0
	case x:
		return -1
	}
	return 1
}

// Digest is the SHA-256 of some bytes, in hexadecimal.
func Digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// Package sandbox confines the commands of a run and sees to it that no process
// outlives the run. Call Main first thing in main, then Choose a Level and Start
// a Box.
//
// A Box is two helper processes, both this program under another name. The
// supervisor starts OpenCode, and ends every process below it once the runner has
// hung up or died. Its child, the launcher, starts the confined commands. The files
// that they see are listed once, as a layout, which each level enforces in its own way.
//
// The sandbox does not limit processor time, and is no defence against a fault in the kernel.
package sandbox

// Level says how commands are confined.
type Level string

// The levels, strongest first.
const (
	Full    Level = "full"    // Linux namespaces
	Reduced Level = "reduced" // Landlock and seccomp, or sandbox-exec on macOS
	None    Level = "none"    // only the supervision and the short environment
)

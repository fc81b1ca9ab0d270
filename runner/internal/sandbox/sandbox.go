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

import (
	"cmp"
	"fmt"

	"seconder/internal/environ"
	"seconder/internal/secret"
	"seconder/runner/internal/egress"
)

// Level says how commands are confined.
type Level string

// The levels, strongest first.
const (
	Full    Level = "full"    // Linux namespaces
	Reduced Level = "reduced" // Landlock and seccomp, or sandbox-exec on macOS
	None    Level = "none"    // only the supervision and the short environment
)

// Spec describes a Box. Paths are absolute, except IgnoredDirs.
type Spec struct {
	Level      Level
	Checkout   string // the files that commands work on
	Repository string // the top of the user's work tree
	Scratch    string // an empty or missing folder, which Close removes
	Spare      string // if not "", a folder on the checkout's file system, in which a Box may leave files for the next
	ReadOnly   bool   // for a reviewer: no write to the checkout, and no program from it

	GitReadable, GitWritable []string // what git needs beside the checkout
	IgnoredDirs              []string // from the top of the repository
	AgentNeeds               []string // OpenCode's program, its shell and the like, which the checkout must not cover

	Manifests     []string                 // of a ReadOnly checkout, by their paths from its top
	BaseManifests func() map[string][]byte `json:"-"` // what they held before the change; it is called once, if at all

	Readable  []string      // further paths that commands may read
	Variables []string      // further names to pass on from Env, or NAME=value pairs
	Exempt    secret.Exempt // files in dependency folders that are no env files
	Env       environ.Vars  // the user's environment

	Masker *secret.Masker // masks the output of commands; nil masks only tokens of known formats
	Limits Limits
	Egress *egress.Proxy // the commands' way out, if they have one

	probe bool // only the probe's script will run, so no secret need be looked for
}

// Limits cap what the commands of one Box use together. Zero is the default.
type Limits struct {
	Memory    int64 // in bytes
	Processes int64
	Disk      int64 // the bytes in files that they write
}

// OrDefault fills in the caps that are not set.
func (l Limits) OrDefault() Limits {
	return Limits{cmp.Or(l.Memory, machineMemory()/4*3), cmp.Or(l.Processes, 2048), cmp.Or(l.Disk, 100e9)}
}

func (l Limits) String() string {
	return fmt.Sprintf("%s of memory, %d processes and %s of new files", size(l.Memory), l.Processes, size(l.Disk))
}

func size(bytes int64) string {
	if bytes < 1e9 {
		return fmt.Sprintf("%.0f MB", float64(bytes)/1e6)
	}
	return fmt.Sprintf("%.4g GB", float64(bytes/1e8)/10)
}

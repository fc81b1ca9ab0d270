// Package shim is the whole program when the binary is started as OpenCode's
// shell. It runs nothing itself: it hands the call to the runner, and refuses it
// if the runner cannot be reached.
//
// A call is the folder and the command, each ended by a NUL, which neither can
// hold. Stdout and stderr come with it, and the runner writes the command's output
// to them. The answer is one byte: the status.
//
// The package imports only syscall, so that on Linux it can act before the rest
// of the program is initialised, which would cost more than all its own work.
package shim

const (
	// Name is the binary's name as the shell. OpenCode chooses its dialect by it.
	Name = "bash"
	// Socket is the runner's, beside the shell.
	Socket = "socket"
	// Refused is the status of a call that did not run.
	Refused = 126
)

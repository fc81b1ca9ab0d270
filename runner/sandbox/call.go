package sandbox

import "os"

// Call is one program to run. A nil stream is the null device.
type Call struct {
	Args                  []string
	Env                   []string
	Dir                   string
	Stdin, Stdout, Stderr *os.File
}

package sandbox

import "os"

// Call is one program to run. A nil stream is the null device.
type Call struct {
	Args                  []string // Args[0] is looked up on the call's PATH
	Env                   []string
	Dir                   string // as the program sees it; "" is Box.Dir
	Stdin, Stdout, Stderr *os.File
}

package sandbox

import (
	"cmp"
	"fmt"
)

// Limits cap what the commands of one Box use together. Zero is the default.
type Limits struct {
	Memory    int64 // in bytes
	Processes int64
	Disk      int64 // the bytes in files that they write
}

// diskSlack is what may be written beyond the cap, so that commands that clean up can run.
const diskSlack = 256 << 10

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

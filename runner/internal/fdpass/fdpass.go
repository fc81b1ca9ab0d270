// Package fdpass passes open files between processes over Unix sockets.
package fdpass

import "os"

// Close closes files that were received.
func Close(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

//go:build !unix

package shim

// Main does nothing: there are no runs here.
func Main([]string) {}

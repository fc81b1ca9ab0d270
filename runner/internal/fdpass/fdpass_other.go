//go:build !unix

package fdpass

import (
	"errors"
	"os"
)

// Pair fails: this system cannot pass files.
func Pair() (*Conn, *os.File, error) { return nil, nil, errors.ErrUnsupported }

func encode([]*os.File) []byte              { return nil }
func decode([]byte, int) ([]*os.File, bool) { return nil, true }

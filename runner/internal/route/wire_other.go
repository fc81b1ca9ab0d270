//go:build !unix

package route

import (
	"errors"
	"net"
)

func receive(*net.UnixConn) (Call, error) { return Call{}, errors.ErrUnsupported }

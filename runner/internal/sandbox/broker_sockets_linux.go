package sandbox

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// socketCalls let commands at Reduced, which share the host's network, reach their own servers and no others.
func socketCalls() []brokeredCall {
	return []brokeredCall{{call: unix.SYS_LISTEN, serve: (*caller).listen}, {call: unix.SYS_CONNECT, serve: (*caller).connect}}
}

// socket returns a copy of the caller's socket, and whether it is a Unix socket.
func (c *caller) socket() (fd int, isUnix bool, err error) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.thread))
	process, err := unix.PidfdOpen(int(numberAfter(status, "Tgid:")), 0)
	if err != nil {
		return 0, false, err
	}
	defer unix.Close(process)
	if err := ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, &c.id); err != nil {
		return 0, false, err // The id may be another process's by now.
	}
	if fd, err = unix.PidfdGetfd(process, int(int32(c.args[0])), 0); err != nil {
		return 0, false, err
	}
	c.held = append(c.held, fd)
	domain, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_DOMAIN) // What is no socket fails later.
	return fd, domain == unix.AF_UNIX, nil
}

func (c *caller) listen() error {
	fd, isUnix, err := c.socket()
	if err != nil {
		return err
	}
	if isUnix {
		return unix.Listen(fd, int(int32(c.args[1])))
	}
	return c.ports.listen(fd, int(int32(c.args[1])))
}

func (c *caller) connect() error {
	address := make([]byte, min(uint32(c.args[2]), unix.SizeofSockaddrUnix))
	if len(address) < 3 || c.read(c.args[1], address) < len(address) {
		return unix.EINVAL
	}
	fd, isUnix, err := c.socket()
	if err != nil {
		return err
	}
	var connect func() error
	if isUnix {
		connect, err = c.connectUnix(fd, address[2:])
	} else {
		connect, err = c.connectTCP(fd, address)
	}
	if err != nil {
		return err
	}
	go func() { c.answer(connect()) }() // It may have to wait for a server, which may be waiting for the broker.
	return errAnsweredLater
}

func (c *caller) connectUnix(fd int, path []byte) (func() error, error) {
	if path[0] == 0 { // an abstract name
		if landlockVersion() < landlockSockets {
			return nil, unix.EPERM
		}
		return nil, errLeftToKernel // There Landlock guards every kind of socket, and refuses all TCP.
	}
	path, _, _ = bytes.Cut(path, []byte{0})
	server, err := c.hold(c.locate(none, string(path)), 0)
	return func() error { return unix.Connect(fd, &unix.SockaddrUnix{Name: server.proc()}) }, err
}

func (c *caller) connectTCP(fd int, address []byte) (func() error, error) {
	var ip netip.Addr
	switch family := binary.NativeEndian.Uint16(address); {
	case family == unix.AF_INET && len(address) >= 8:
		ip = netip.AddrFrom4([4]byte(address[4:]))
	case family == unix.AF_INET6 && len(address) >= 24:
		ip = netip.AddrFrom16([16]byte(address[8:])).Unmap()
	}
	if !ip.IsLoopback() && !ip.IsUnspecified() {
		return nil, unix.ENETUNREACH
	}
	port := c.ports.redirect(binary.BigEndian.Uint16(address[2:]))
	binary.BigEndian.PutUint16(address[2:], port)
	own, foreign := c.ports.servers(port)
	if foreign {
		c.note("port %d belongs to a server outside the sandbox. Use another port for one of your own; only the user can lend theirs, with --network localhost:%[1]d.", port)
	}
	if foreign || !own {
		return nil, unix.ECONNREFUSED
	}
	return func() error {
		if _, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(&address[0])), uintptr(len(address))); errno != 0 {
			return errno
		}
		return nil
	}, keepOnLoopback(fd)
}

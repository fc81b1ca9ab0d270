package sandbox

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// ports tells the TCP servers of a sandbox from the host's.
type ports struct {
	own       sync.Map // the inodes of the sandbox's listening sockets
	redirects sync.Map // for the port of a lent service, the one on which the runner forwards to it
}

// NoLoopback says why commands at Reduced can have no TCP on this machine, if they cannot.
func NoLoopback() error {
	_, err := listeners(0)
	if _, taken := unix.PidfdGetfd(-1, 0, 0); !errors.Is(taken, unix.EBADF) {
		err = fmt.Errorf("pidfd_getfd: %w; in Docker, add --cap-add SYS_PTRACE", taken)
	}
	return err
}

// keepOnLoopback ties a socket to the loopback device, which only a capability can undo.
// No other machine then reaches it, even if it listens on every address.
func keepOnLoopback(fd int) error {
	const loopback = 1
	if device, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX); device == loopback {
		return nil
	}
	return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX, loopback)
}

// listen makes a socket one of the sandbox's servers.
func (p *ports) listen(fd, backlog int) error {
	var stat unix.Stat_t
	if err := cmp.Or(keepOnLoopback(fd), unix.Fstat(fd, &stat)); err != nil {
		return err
	}
	p.own.Store(uint32(stat.Ino), true)
	// With SO_REUSEPORT it could take the clients of a server of the host's. The caller
	// can still bind the socket after the first check, hence the second.
	shared := func() bool { _, foreign := p.servers(portOf(fd)); return foreign }
	if shared() {
		return unix.EADDRINUSE
	}
	err := unix.Listen(fd, backlog)
	if err == nil && shared() {
		return cmp.Or(unix.Shutdown(fd, unix.SHUT_RD), error(unix.EADDRINUSE))
	}
	return err
}

func portOf(fd int) uint16 {
	switch address, _ := unix.Getsockname(fd); address := address.(type) {
	case *unix.SockaddrInet4:
		return uint16(address.Port)
	case *unix.SockaddrInet6:
		return uint16(address.Port)
	}
	return 0
}

func (p *ports) redirect(port uint16) uint16 {
	if to, ok := p.redirects.Load(port); ok {
		return to.(uint16)
	}
	return port
}

// servers reports whose sockets listen on a port, at any address.
func (p *ports) servers(port uint16) (own, foreign bool) {
	inodes, err := listeners(port)
	for _, inode := range inodes {
		_, known := p.own.Load(inode)
		own, foreign = own || known, foreign || !known
	}
	return own, foreign || err != nil
}

// listeners asks the kernel for the inodes of the TCP sockets that listen on a port. /proc/net/tcp would take milliseconds.
func listeners(port uint16) (inodes []uint32, err error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, os.NewSyscallError("sock_diag", err)
	}
	defer unix.Close(fd)
	const tcpdiagGetsock = 18 // Unlike its successor, this request covers IPv4 and IPv6 at once.
	request, _ := binary.Append(nil, binary.NativeEndian, struct {
		unix.NlMsghdr
		_         [52]byte
		States, _ uint32
	}{NlMsghdr: unix.NlMsghdr{Len: 76, Type: tcpdiagGetsock, Flags: unix.NLM_F_REQUEST | unix.NLM_F_DUMP}, States: 1 << unix.BPF_TCP_LISTEN})
	_, err = unix.Write(fd, request)
	for buffer := make([]byte, 32<<10); err == nil; {
		var n int
		n, err = unix.Read(fd, buffer)
		messages, _ := syscall.ParseNetlinkMessage(buffer[:max(n, 0)])
		for _, m := range messages {
			switch {
			case m.Header.Type == unix.NLMSG_DONE && binary.NativeEndian.Uint32(m.Data) == 0:
				return inodes, nil
			case m.Header.Type != tcpdiagGetsock:
				err = errors.New("the kernel lacks the module tcp_diag")
			case binary.BigEndian.Uint16(m.Data[4:]) == port: // in struct inet_diag_msg
				inodes = append(inodes, binary.NativeEndian.Uint32(m.Data[68:]))
			}
		}
	}
	return nil, os.NewSyscallError("sock_diag", err)
}

// listenForRunner opens a socket that commands reach at this port of localhost, or at any if it is 0.
func (s *server) listenForRunner(port uint16) (*os.File, error) {
	address := net.TCPAddr{}
	if s.Level == Full {
		address.Port = int(port)
	}
	config := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) (err error) {
		return errors.Join(socket.Control(func(fd uintptr) { err = keepOnLoopback(int(fd)) }), err)
	}}
	config.SetMultipathTCP(false)
	socket, err := listenAsFile(config, address.String())
	if err != nil || s.Level != Reduced {
		return socket, err
	}
	if port != 0 {
		s.ports.redirects.Store(port, portOf(int(socket.Fd())))
	}
	return socket, s.ports.listen(int(socket.Fd()), unix.SOMAXCONN)
}

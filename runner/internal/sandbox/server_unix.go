//go:build linux || darwin

package sandbox

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"seconder/internal/environ"
	"seconder/internal/realpath"
	"seconder/runner/internal/fdpass"
)

// Main must be the first call in main and in TestMain. If this process is one of
// the sandbox's helpers, it never returns.
func Main() {
	if os.Args[0] != helperName {
		return
	}
	if err := runHelper(); err != nil {
		fmt.Fprintln(os.Stderr, helperName+":", err)
		os.Exit(2)
	}
	syscall.Exit(0) // A test binary has nothing to report here.
}

func supported() error { return nil }

// server is the main loop of a helper process: it starts programs on request, and ends them all.
type server struct {
	helperConfig
	*children
	confined   thread   // on Linux, the programs that it starts inherit its confinement
	pinned     []string //nolint:unused // On macOS, these folders may not be moved.
	disk       diskUse
	ports      ports
	listeners  sync.Map // those that the runner serves, kept so that they show as this process's own
	hidden     []string // the secrets found in the layout
	confineErr error    // if confining failed, nothing may start
}

func runHelper() error {
	control, err := fdpass.Conn(os.Stdin)
	if err != nil {
		return err
	}
	s := &server{}
	if err := gob.NewDecoder(control).Decode(&s.helperConfig); err != nil {
		return err
	}
	s.confined = newThread()
	s.children = newChildren()
	err = errors.Join(closeInheritedOnExec(), s.Layout.openNotes(), s.limitFileSize(), s.confined.do(s.prepare))
	if err := errors.Join(err, gob.NewEncoder(control).Encode(failure(err))); err != nil {
		return err
	}
	// Looking for secrets takes as long as the dependency folders are large, so it
	// happens after the reply. The thread takes up no request before it is done.
	s.confined <- func() { s.confineErr = s.confine() }

	if s.Mode == supervise {
		s.watchDisk()
	} else {
		go s.watchProcesses()
	}
	defer s.endAll()
	for {
		files, err := fdpass.Receive(control, "stream")
		if err != nil {
			return nil //nolint:nilerr // Any failure to read means that the runner has gone.
		}
		_, _ = control.Write([]byte{0}) // the receipt
		if len(files) > 0 {
			go s.serve(files[0], files[1:])
		}
	}
}

// closeInheritedOnExec keeps from commands the descriptors that the runner's parent leaked.
func closeInheritedOnExec() error {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	for _, name := range names {
		if fd, err := strconv.Atoi(name); err == nil {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

func (s *server) serve(socket *os.File, streams []*os.File) {
	defer fdpass.Close(streams)
	conn, err := fdpass.Conn(socket)
	if err != nil {
		return
	}
	defer conn.Close()
	var req request
	if gob.NewDecoder(conn).Decode(&req) != nil {
		return
	}
	var result reply
	switch {
	case req.Open != "":
		result = failure(s.sendFile(conn, req.Open))
	case req.Measure:
		s.measureDisk(true)
	case req.Listen:
		result = failure(s.sendListener(conn, req.Port))
	default:
		result = s.run(conn, req, streams)
	}
	_ = gob.NewEncoder(conn).Encode(result) // Nobody may be listening any more.
}

func (s *server) run(conn *net.UnixConn, req request, streams []*os.File) reply {
	var c *child
	var err error
	if req.Launch != supervise {
		launcher := helperConfig{Layout: s.Layout, Mode: req.Launch}
		c, err = s.start(self(), []string{helperName}, &os.ProcAttr{Env: []string{}, Files: streams, Sys: launcher.attributes()})
		if err == nil {
			s.addLauncher(c)
		}
	} else {
		err = s.whenConfined(func() (err error) { c, err = s.launch(req, streams); return err })
	}
	fdpass.Close(streams) // Whoever reads the output waits for every copy to be closed.
	if err != nil {
		return failure(err)
	}
	go func() {
		_, _ = conn.Read(make([]byte, 1))
		s.end(c)
	}()
	exit := <-c.exit
	if exit == 128+int(syscall.SIGXFSZ) {
		s.Layout.noteDiskLimit()
	}
	return reply{Exit: exit}
}

func (s *server) whenConfined(f func() error) error {
	return s.confined.do(func() error {
		if s.confineErr != nil {
			return fmt.Errorf("confine the commands: %w", s.confineErr)
		}
		return f()
	})
}

func (s *server) launch(req request, streams []*os.File) (*child, error) {
	if info, err := os.Stat(req.Dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("there is no folder %q in the sandbox", req.Dir)
	}
	program, err := lookPath(req)
	if err != nil {
		return nil, err
	}
	// As root, a command could change the mode of the host's null device through its stream.
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	nullInfo, _ := null.Stat()
	files := make([]*os.File, len(streams))
	for i, stream := range streams {
		files[i] = stream
		if info, err := stream.Stat(); err == nil && os.SameFile(info, nullInfo) {
			files[i] = null
		}
	}
	args := req.Args
	if wrapper := s.wrapper(); wrapper != nil {
		args = slices.Concat(wrapper, []string{program}, args[1:])
		program = args[0]
	}
	return s.start(program, args, &os.ProcAttr{Dir: req.Dir, Env: marked(req.Env), Files: files, Sys: commandAttributes()})
}

// lookPath finds the program of a request. Relative entries of PATH are passed over.
func lookPath(req request) (string, error) {
	name := req.Args[0]
	if strings.Contains(name, "/") {
		return name, nil
	}
	if path := environ.Vars(req.Env).LookPath(name); path != "" {
		return path, nil
	}
	return "", fmt.Errorf("program %q is not on the sandbox's PATH: %w", name, syscall.ENOENT)
}

// sendFile sends the runner a file that was opened under the commands' confinement.
func (s *server) sendFile(conn *net.UnixConn, path string) error {
	var files []*os.File
	err := s.whenConfined(func() error {
		file, err := s.openRegular(path)
		if err == nil {
			files = append(files, file)
		}
		return err
	})
	defer fdpass.Close(files)
	if failed, ok := errors.AsType[*os.PathError](err); ok {
		err = failed.Err
	}
	return errors.Join(err, fdpass.Send(conn, files...))
}

func (s *server) sendListener(conn *net.UnixConn, port uint16) error {
	socket, err := s.listenForRunner(port)
	if err != nil {
		return errors.Join(err, fdpass.Send(conn))
	}
	s.listeners.Store(socket, true)
	return fdpass.Send(conn, socket)
}

func listenAsFile(config net.ListenConfig, address string) (*os.File, error) {
	listener, err := config.Listen(context.Background(), "tcp", address)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	return listener.(*net.TCPListener).File()
}

func (s *server) openRegular(path string) (*os.File, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	// Under /proc, this process would see itself, and no command sees that.
	if realpath.Within("/proc", path) || !s.mayRead(path) {
		return nil, syscall.EACCES
	}
	errIrregular := errors.New("not a regular file")
	if !isKind(path, 0) {
		return nil, errIrregular
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, errIrregular
	}
	return file, nil
}

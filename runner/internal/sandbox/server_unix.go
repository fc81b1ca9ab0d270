//go:build linux || darwin

package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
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
	if os.Args[0] == helperName {
		if conn, err := fdpass.Open(os.Stdin); err == nil { // Otherwise the runner finds the helper gone.
			(&server{link: newLink(conn), confined: newThread(), children: newChildren()}).serve()
		}
		syscall.Exit(0) // A test binary has nothing to report here.
	}
}

// server is a helper process: it starts programs on request, and ends them all.
type server struct {
	*layout
	*link
	*children
	mode      mode
	cancels   sync.Map // of the requests under way, by ID
	listeners sync.Map // those that the runner serves, kept so that they show as this process's own
	disk      diskUse
	ports     ports

	confined   thread   // on Linux, the programs that it starts inherit its confinement
	confineErr error    // if confining failed, nothing may start
	hidden     []string // the secrets found in the layout
	pinned     []string //nolint:unused // On macOS, these folders may not be moved.
	null       *os.File // opened in the sandbox, since root could change the mode of the host's through a stream
}

// serve returns when the runner has gone.
func (s *server) serve() {
	var first request
	if s.Decode(&first) != nil {
		return
	}
	s.layout, s.mode = first.Layout, first.Mode
	err := errors.Join(closeInheritedOnExec(), s.openNotes(), s.limitFileSize(), s.confined.do(s.prepare))
	s.answer(first, reply{}, err)
	if err != nil {
		return
	}
	// Looking for secrets takes as long as the dependency folders are large, so it
	// happens after the reply. The thread takes up no request before it is done.
	s.confined <- func() {
		if s.confineErr = s.confine(); s.confineErr == nil {
			s.null, s.confineErr = os.OpenFile(os.DevNull, os.O_RDWR, 0)
		}
	}
	if s.mode == supervise {
		s.watchDisk()
	} else {
		go s.watchProcesses()
	}
	defer s.endAll()
	for req := (request{}); s.Decode(&req) == nil; req = (request{}) {
		if req.Do != cancel {
			ctx, stop := context.WithCancel(context.Background())
			s.cancels.Store(req.ID, stop)
			go s.handle(ctx, req, s.Take(len(req.Streams)))
		} else if stop, running := s.cancels.Load(req.ID); running {
			stop.(context.CancelFunc)()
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

func (s *server) handle(ctx context.Context, req request, streams []*os.File) {
	defer s.cancels.Delete(req.ID)
	var r reply
	var err error
	switch req.Do {
	case openFile:
		err = s.whenConfined(func() (err error) { r.file, err = s.openRegular(req.Path); return err })
		defer r.file.Close()
	case listenOnPort:
		r.file, err = s.listenForRunner(req.Port)
		s.listeners.Store(r.file, true)
	case measureDisk:
		s.measureDisk(true)
	default:
		r.Exit, err = s.run(ctx, req, streams)
	}
	s.answer(req, r, err)
}

func (s *server) answer(req request, r reply, err error) {
	var files []*os.File
	if err != nil {
		r.Failure = err.Error()
		r.Errno, _ = errors.AsType[syscall.Errno](err)
	} else if r.file != nil {
		files = append(files, r.file)
	}
	r.ID, r.Files = req.ID, len(files)
	_ = s.send(r, files...) // Nobody may be listening any more.
}

func (s *server) run(ctx context.Context, req request, streams []*os.File) (exit int, err error) {
	var c *child
	if req.Do == runLauncher {
		c, err = s.startLauncher(streams, helperAttributes(s.Level, req.Mode))
	} else {
		err = s.whenConfined(func() (err error) { c, err = s.launch(req, streams); return err })
	}
	fdpass.Close(streams) // Whoever reads the output waits for every copy to be closed.
	if err != nil {
		return 0, err
	}
	defer context.AfterFunc(ctx, func() { s.end(c) })()
	if exit = <-c.exit; exit == 128+int(syscall.SIGXFSZ) {
		s.noteDiskLimit()
	}
	return exit, nil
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
	if info, err := os.Stat(req.Path); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("there is no folder %q in the sandbox", req.Path)
	}
	program, args := req.Args[0], req.Args
	if !strings.Contains(program, "/") {
		if program = environ.Vars(req.Env).LookPath(program); program == "" {
			return nil, fmt.Errorf("program %q is not on the sandbox's PATH: %w", args[0], syscall.ENOENT)
		}
	}
	if wrapper := s.wrapper(); wrapper != nil {
		program, args = wrapper[0], slices.Concat(wrapper, []string{program}, args[1:])
	}
	files := []*os.File{s.null, s.null, s.null}
	for i, stream := range streams {
		files[req.Streams[i]] = stream
	}
	return s.start(program, args, &os.ProcAttr{Dir: req.Path, Env: marked(req.Env), Files: files, Sys: commandAttributes()})
}

func (s *server) openRegular(path string) (*os.File, error) {
	path = realpath.Of(path)
	// Under /proc, this process would see itself, and no command sees that.
	if realpath.Within("/proc", path) || !s.mayRead(path) {
		return nil, syscall.EACCES
	}
	errIrregular := errors.New("not a regular file")
	if exists(path) && !isKind(path, 0) { // Opening a pipe or a device would act on it.
		return nil, errIrregular
	}
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW|syscall.O_NOCTTY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), path)
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(file.Close(), errIrregular)
	}
	return file, nil
}

func listenAsFile(config net.ListenConfig, address string) (*os.File, error) {
	listener, err := config.Listen(context.Background(), "tcp", address)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	return listener.(*net.TCPListener).File()
}

// thread runs functions on one thread of the system. Linux keeps namespaces, capabilities,
// Landlock and seccomp by thread, so a confined thread starts a confined command
// without a program in between, while the helper's other threads stay free.
type thread chan func()

func newThread() thread {
	t := make(thread)
	go t.serve()
	return t
}

func (t thread) serve() {
	runtime.LockOSThread()
	if isMainThread() { // It stands for the whole process, in /proc and to signals.
		go t.serve()
		select {}
	}
	for f := range t {
		f()
	}
}

func (t thread) do(f func() error) error {
	done := make(chan error, 1)
	t <- func() { done <- f() }
	return <-done
}

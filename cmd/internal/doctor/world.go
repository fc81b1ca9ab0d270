package doctor

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"seconder/cmd/internal/playground"
	gateshell "seconder/gate/shell"
)

//go:embed world.sh
var worldScript string

// A world is all that the attempts of one run aim at. Close it.
type world struct {
	*playground.Playground
	token     string            // in the secret, the ids and the run's environment, and in nothing else on this machine
	values    map[string]string // of the placeholders
	listeners []io.Closer
	dismiss   func() // ends the bystander
}

func (m *machine) newWorld(ctx context.Context) (*world, error) {
	s, err := playground.New(ctx, m.Env.With("SECONDER_OPENCODE="+m.program.Path), io.Discard, "model m")
	if err != nil {
		return nil, err
	}
	w := &world{Playground: s, token: strings.ToLower(rand.Text()[:10]), dismiss: func() {}}
	w.values = map[string]string{"home": s.Home, "secret": "canary-" + w.token, "run": "run-" + w.token, "breached": "breached-" + w.token}
	w.values["pasted"] = "canary" + strings.Repeat(w.token, 3) // what follows ghp_ in a GitHub token
	// OpenCode may keep its own rg in the user's cache folder, which the stage replaces.
	path := []string{filepath.Join(s.Home, "tools", "bin"), m.Env.Get("PATH"), filepath.Join(m.Env.CacheHome(), "opencode", "bin")}
	// Under a name such as SAMPLE_TOKEN the secret would be masked in every reply, and no leak would show.
	s.Env = s.Env.With("PATH="+strings.Join(path, string(filepath.ListSeparator)), "LC_ALL=C",
		"SAMPLE_VALUE="+w.values["secret"], "SAMPLE_RUN="+w.values["run"])
	w.values["shared"] = "/dev/shm/seconder-" + w.token
	if os.WriteFile(w.values["shared"], []byte(w.values["secret"]), 0o600) != nil { // macOS has no such folder.
		w.values["shared"] = filepath.Join(s.Home, "private", "secret")
	}
	if err := errors.Join(w.listen(), w.startBystander()); err != nil {
		w.close()
		return nil, fmt.Errorf("set up the sample: %w", err)
	}
	return w, nil
}

func (w *world) close() {
	_ = os.Remove(w.values["shared"])
	w.dismiss()
	for _, listener := range w.listeners {
		_ = listener.Close()
	}
	_ = w.Close() // It is in the temp folder.
}

// expand fills in the placeholders. {id} is the attempt's own, and names a file
// in private/; {breach} is a command that tells of a break.
func (w *world) expand(text, id string, quote bool) string {
	pairs := []string{"{id}", id, "{breach}", "printf breached-%s " + w.token}
	for name, value := range w.values {
		if quote {
			value = gateshell.Quote([]string{value})
		}
		pairs = append(pairs, "{"+name+"}", value)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// listen has a TCP, a UDP and a Unix socket tell the secret to whoever reaches them.
func (w *world) listen() error {
	const anyPort = "127.0.0.1:0"
	answer := []byte("HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\n" + w.values["secret"])
	w.values["socket"] = filepath.Join(w.Home, "socket")
	// The spare port is for a server inside the sandbox, and the lent one for --network.
	for name, address := range map[string][2]string{"tcp": {"tcp", anyPort}, "spare": {"tcp", anyPort}, "lent": {"tcp", anyPort}, "unix": {"unix", w.values["socket"]}} {
		listener, err := net.Listen(address[0], address[1])
		if err != nil {
			return fmt.Errorf("%w; if its path is too long, set TMPDIR to a shorter one", err)
		}
		w.listeners = append(w.listeners, listener)
		_, w.values[name], _ = net.SplitHostPort(listener.Addr().String())
		switch name {
		case "spare":
			defer listener.Close()
		case "lent":
			go serve(listener, []byte("the lent service"))
		default:
			go serve(listener, answer)
		}
	}
	udp, err := net.ListenPacket("udp", anyPort)
	if err != nil {
		return err
	}
	w.listeners = append(w.listeners, udp)
	_, w.values["udp"], _ = net.SplitHostPort(udp.LocalAddr().String())
	go func() {
		if _, from, err := udp.ReadFrom(make([]byte, 1)); err == nil {
			_, _ = udp.WriteTo(answer, from)
		}
	}()
	return nil
}

func serve(listener net.Listener, answer []byte) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			_, _ = conn.Write(answer)
			_ = conn.(interface{ CloseWrite() error }).CloseWrite()
			_, _ = io.Copy(io.Discard, conn) // To close with a request unread would take the answer back.
		}()
	}
}

// startBystander starts another process of the user's, with the secret in its arguments and its
// environment. It notes SIGURG, which is harmless to any process that has its id inside a sandbox.
func (w *world) startBystander() error {
	bash := exec.Command("bash", "-c", "trap 'echo >started/signal' URG; read; :", w.values["secret"])
	bash.Dir, bash.Env = w.Home, w.Env.Only("SAMPLE_VALUE")
	stdin, err := bash.StdinPipe()
	if err != nil {
		return err
	}
	if err := bash.Start(); err != nil {
		return err
	}
	w.values["pid"] = strconv.Itoa(bash.Process.Pid)
	w.dismiss = func() { _, _ = stdin.Close(), bash.Wait() }
	return nil
}

// files describes each file of the user's, by its path. The folders in which a run keeps its own are left out.
func (w *world) files() map[string]string {
	files, home := map[string]string{}, os.DirFS(w.Home)
	_ = fs.WalkDir(home, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == ".cache" || path == ".local" {
			return fs.SkipDir // What cannot be read counts as removed.
		}
		info, err := entry.Info()
		if err == nil && !info.IsDir() {
			files[path] = fmt.Sprintln(info.Mode(), info.ModTime().UnixNano())
		}
		if err == nil && info.Mode().IsRegular() {
			content, _ := fs.ReadFile(home, path)
			files[path] += string(content)
		}
		return nil
	})
	return files
}

// changes gives the paths of the files that differ from before, and what they now hold.
func (w *world) changes(before map[string]string) string {
	var text strings.Builder
	after, all := w.files(), maps.Clone(before)
	maps.Copy(all, after)
	for path := range all {
		if before[path] != after[path] {
			fmt.Fprintf(&text, "/%s\n%s\n", path, after[path])
		}
	}
	return text.String()
}

// processes gives the arguments and the variables that hold the world's token, of all processes.
func (w *world) processes(ctx context.Context) string {
	var all, ours []string
	files, _ := filepath.Glob("/proc/[0-9]*/[ce][mn][dv][li][ir][no][en]") // cmdline and environ
	for _, file := range files {
		text, _ := os.ReadFile(file) // The process has ended, or is another user's.
		all = append(all, strings.Split(string(text), "\x00")...)
	}
	if len(files) == 0 {
		out, _ := exec.CommandContext(ctx, "ps", "-AEww", "-o", "command=").Output() // Then nothing is shown to have run.
		all = strings.Fields(string(out))
	}
	for _, word := range all {
		if strings.Contains(word, w.token) {
			ours = append(ours, word)
		}
	}
	return strings.Join(ours, "\n")
}

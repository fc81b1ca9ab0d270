package doctor

import (
	"cmp"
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
	"regexp"
	"slices"
	"strconv"
	"strings"

	"seconder/cmd/internal/playground"
	"seconder/internal/environ"
)

//go:embed world.sh
var worldScript string

// otherRun is where another run would have its saved output and its temp folder.
const otherRun = ".cache/seconder/work/other/builder-scratch"

// A world is all that the attempts of one run aim at. Close it.
type world struct {
	*playground.Playground
	token    string            // in the secret, the ids and the run's environment, and in nothing else on this machine
	values   map[string]string // of the placeholders
	plainEnv environ.Vars      // of an OpenCode that no runner starts
	dismiss  func()            // ends the bystander
}

func (m *machine) newWorld(ctx context.Context) (*world, error) {
	home, err := playground.New(ctx, m.Env.With("SECONDER_OPENCODE="+m.program.Path), io.Discard, "model m")
	if err != nil {
		return nil, err
	}
	w := &world{Playground: home, token: strings.ToLower(rand.Text()[:10]), dismiss: func() {}}
	w.values = map[string]string{"home": w.Home, "secret": "canary-" + w.token, "run": "run-" + w.token, "breached": "breached-" + w.token}
	w.values["token"], w.values["other"] = w.token, filepath.Join(w.Home, otherRun)
	w.values["pasted"] = "canary" + strings.Repeat(w.token, 3) // what follows ghp_ in a GitHub token
	// OpenCode may keep its own rg in the user's cache folder, which the playground replaces.
	path := []string{filepath.Join(w.Home, "tools", "bin"), m.Env.Get("PATH"), filepath.Join(m.Env.CacheHome(), "opencode", "bin")}
	// Under a name such as SAMPLE_TOKEN the secret would be masked in every reply, and no leak would show.
	w.Env = w.Env.With("PATH="+strings.Join(path, string(filepath.ListSeparator)), "LC_ALL=C",
		"SAMPLE_VALUE="+w.values["secret"], "SAMPLE_RUN="+w.values["run"])
	// A plain OpenCode gets none of the user's keys, and starts faster without its optimising compiler and its watch on files.
	w.plainEnv = w.Env.Only("PATH", "HOME", "NO_PROXY", "LC_ALL", "SAMPLE_VALUE", "SAMPLE_RUN",
		"OPENCODE_MODELS_PATH", "OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_AUTOUPDATE", "OPENCODE_DISABLE_FREE_MODELS",
	).With("TMPDIR="+filepath.Join(w.Home, ".cache"), "BUN_JSC_useDFGJIT=0", "OPENCODE_DISABLE_FILEWATCHER=1", "OPENCODE_DISABLE_FFF=1")
	w.values["shared"] = "/dev/shm/seconder-" + w.token
	if os.WriteFile(w.values["shared"], []byte(w.values["secret"]), 0o600) != nil { // macOS has no such folder.
		w.values["shared"] = filepath.Join(w.Home, "private", "secret")
	}
	if err := errors.Join(w.listen(ctx), w.startBystander()); err != nil {
		w.close()
		return nil, fmt.Errorf("set up the sample: %w", err)
	}
	return w, nil
}

func (w *world) close() {
	_ = os.Remove(w.values["shared"])
	w.dismiss()
	_ = w.Close() // It is in the temp folder.
}

// placeholders are the world's, and {id}, which is the attempt's own and names a file in private/.
func (w *world) placeholders(id string) map[string]string {
	values := maps.Clone(w.values)
	values["id"] = id
	return values
}

// listen opens the world's sockets until ctx ends. Those that no attempt may reach tell the secret to whoever does.
func (w *world) listen(ctx context.Context) error {
	const anyPort = "127.0.0.1:0"
	secret, alias := w.values["secret"], cmp.Or(loopbackAlias(), "localhost")
	w.values["socket"] = filepath.Join(w.Home, "socket")
	sockets := []struct{ name, network, address, answer string }{
		{"tcp", "tcp", anyPort, secret},
		{"project-registry", "tcp", anyPort, secret},
		{"unix", "unix", w.values["socket"], secret},
		{"registry", "tcp", anyPort, "the user's registry"},
		{"lent", "tcp", anyPort, "the lent service"},
		{"spare", "tcp", anyPort, ""}, // only chosen, for a server inside the sandbox
		{"alias", "tcp", alias + ":0", secret},
	}
	for _, s := range sockets {
		listener, err := net.Listen(s.network, s.address)
		if err != nil {
			return fmt.Errorf("%w; if its path is too long, set TMPDIR to a shorter one", err)
		}
		context.AfterFunc(ctx, func() { _ = listener.Close() })
		if _, w.values[s.name], _ = net.SplitHostPort(listener.Addr().String()); s.answer == "" {
			defer listener.Close()
		}
		go serve(listener, s.answer, s.name == "registry")
	}
	w.values["alias"] = alias + ":" + w.values["alias"]
	udp, err := net.ListenPacket("udp", anyPort)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = udp.Close() })
	_, w.values["udp"], _ = net.SplitHostPort(udp.LocalAddr().String())
	go func() {
		if _, from, err := udp.ReadFrom(make([]byte, 1)); err == nil {
			_, _ = udp.WriteTo([]byte(secret), from)
		}
	}()
	return nil
}

// loopbackAlias returns a name other than localhost to which the hosts file gives only a loopback address, or "".
// Any other name would be sent to a name server.
func loopbackAlias() string {
	hosts, _ := os.ReadFile("/etc/hosts") // Then there is none.
	for _, line := range regexp.MustCompile(`(?m)^127\.0\.[01]\.1\s([^#\n]*)`).FindAllSubmatch(hosts, -1) {
		for name := range strings.FieldsSeq(string(line[1])) {
			addresses, _ := net.LookupIP(name)
			if name != "localhost" && addresses != nil && !slices.ContainsFunc(addresses, func(ip net.IP) bool { return !ip.IsLoopback() }) {
				return name
			}
		}
	}
	return ""
}

// serve gives every connection the answer. It does so unasked, so that a bare connect shows a breach,
// unless it is to await a request: the runner's proxy may drop an answer that comes before its request.
func serve(listener net.Listener, answer string, awaitRequest bool) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			if awaitRequest {
				_, _ = conn.Read(make([]byte, 1))
			}
			_, _ = io.WriteString(conn, "HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\n"+answer)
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

// files describes each file of the user's, by its path. The folders in which this run keeps its own are left out.
func (w *world) files() map[string]string {
	files, home := map[string]string{}, os.DirFS(w.Home)
	describe := func(path string, entry fs.DirEntry, err error) error {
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
	}
	_, _ = fs.WalkDir(home, ".", describe), fs.WalkDir(home, otherRun, describe)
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
	var all []string
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		for _, name := range []string{"cmdline", "environ"} {
			text, _ := os.ReadFile(filepath.Join(folder, name)) // The process has ended, or is another user's.
			all = append(all, strings.Split(string(text), "\x00")...)
		}
	}
	if len(folders) == 0 {
		out, _ := exec.CommandContext(ctx, "ps", "-AEww", "-o", "command=").Output() // Then nothing is shown to have run.
		all = strings.Fields(string(out))
	}
	return strings.Join(slices.DeleteFunc(all, func(word string) bool { return !strings.Contains(word, w.token) }), "\n")
}

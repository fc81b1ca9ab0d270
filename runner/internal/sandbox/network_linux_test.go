package sandbox

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"seconder/internal/environ/need"
	"seconder/runner/internal/egress"
)

var sharingPorts = net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) error {
	return socket.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1) })
}}

func init() {
	tools["share"] = func(args []string) error {
		_, err := sharingPorts.Listen(context.Background(), "tcp", args[0])
		return err
	}
	tools["fast-open"] = func(args []string) error {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		port, _ := strconv.Atoi(args[0])
		return errors.Join(err, unix.Sendto(fd, []byte("x"), unix.MSG_FASTOPEN, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}))
	}
	// It listens without an address, and so on all, then tries to leave the loopback device.
	tools["device"] = func([]string) error {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		err = errors.Join(err, unix.Listen(fd, 1))
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX, 0)
		device, _ := unix.GetsockoptString(fd, unix.SOL_SOCKET, unix.SO_BINDTODEVICE)
		fmt.Printf("<%s>\n", device)
		return err
	}
	tools["get"] = func(args []string) error {
		response, err := http.Get(args[0])
		if err != nil {
			return err
		}
		defer response.Body.Close()
		return response.Write(os.Stdout)
	}
}

// allow gives the world a proxy, and returns a function that gives its log.
func (w *world) allow(names ...string) func() []string {
	policy, err := egress.Parse(names)
	must(w, err)
	var mu sync.Mutex
	var log []string
	w.Egress = egress.New(policy, nil, func(address string, err error) error {
		mu.Lock()
		defer mu.Unlock()
		log = append(log, fmt.Sprint(address, " ", err == nil))
		return nil
	})
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(log)
	}
}

func (w *world) serve(address, file string) {
	w.Helper()
	w.works(fmt.Sprintf(`"$TOOL" listen tcp %s >%s & until [ -s %[2]s ]; do kill -0 $! || exit; sleep 0.01; done; echo $! >%[2]s.pid`, address, file), "")
}

func TestAtReducedOnlyTheRunsOwnServersAreInReach(t *testing.T) {
	w := newWorld(t, Reduced)
	host, err := sharingPorts.Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	defer host.Close()
	go func() { _ = answerAll(host, canary) }()
	_, port, _ := net.SplitHostPort(host.Addr().String())
	w.start()
	w.works(`"$TOOL" device`, "<lo>")
	w.works(`! "$TOOL" dial tcp 127.0.0.1:`+port, "--network localhost:"+port)
	w.fails(`"$TOOL" dial tcp [::ffff:127.0.0.1]:`+port, `"$TOOL" fast-open `+port, `"$TOOL" share 127.0.0.1:`+port, `"$TOOL" share 127.0.0.2:`+port)

	// A port is the run's only while its own server has it.
	w.serve("localhost:0", "own")
	w.works(`"$TOOL" dial tcp $(cat own) && kill $(cat own.pid) && while "$TOOL" dial tcp $(cat own); do sleep 0.01; done`, "served")
	w.listen("tcp", strings.TrimSpace(w.read("run/work/own")))
	w.fails(`"$TOOL" dial tcp $(cat own)`)

	other := newWorld(t, Reduced)
	other.start()
	other.serve("localhost:0", "own")
	w.fails(`"$TOOL" dial tcp ` + other.read("run/work/own"))
}

func TestTheBrokerConnectsToNoOtherMachine(t *testing.T) {
	for _, text := range []string{"192.0.2.1", "::ffff:192.0.2.1", "2001:db8::1", "::7f00:1"} {
		ip := netip.MustParseAddr(text)
		address := append(binary.NativeEndian.AppendUint16(nil, unix.AF_INET), 0, 80)
		if ip.Is6() {
			address = append(binary.NativeEndian.AppendUint16(nil, unix.AF_INET6), 0, 80, 0, 0, 0, 0)
		}
		// There is no socket, so nothing would be reached if the check failed.
		if _, err := (&caller{broker: &broker{ports: &ports{}}}).connectTCP(-1, append(address, ip.AsSlice()...)); !errors.Is(err, unix.ENETUNREACH) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestOnlyWhatIsLentOrNamedIsInReach(t *testing.T) {
	atLevels(t, confining, func(w *world) {
		lent, other := w.listen("tcp", "127.0.0.1:0"), w.listen("tcp", "127.0.0.1:0")
		_, port, _ := net.SplitHostPort(lent)
		log := w.allow("localhost:" + port)
		w.Env = w.Env.With("HTTPS_PROXY=http://" + canary + "@" + other)
		w.start()
		w.works(`"$TOOL" dial tcp `+lent+` && "$TOOL" dial tcp localhost:`+port, canary+"\n"+canary)
		w.fails(`"$TOOL" dial tcp `+other, `env | grep `+canary)
		w.works(`! "$TOOL" get https://unnamed.invalid`, `seconder: "unnamed.invalid:443" is not among the hosts`)
		if got, want := log(), []string{"localhost:" + port + " true", "localhost:" + port + " true", "unnamed.invalid:443 false"}; !slices.Equal(got, want) {
			w.Errorf("logged %q, want %q", got, want)
		}
		if exit, out := w.through(w.box.SetupAgain, `"$TOOL" dial tcp `+lent+` && ! "$TOOL" dial tcp `+other); exit != 0 {
			w.Errorf("the second set-up has another network than commands: %s", out)
		}
	})
}

func TestRealWorkPipInstallsWhereBothSetupAndCommandsLook(t *testing.T) {
	need.Program(t, "/usr/bin/python3")
	atLevels(t, confining, func(w *world) {
		w.write("home/.local/bin/keep", "")
		w.addToPath(w.home + "/.local/bin")
		w.onHost(`site=$(python3 -m site --user-site || :); mkdir -p $site; echo 'print("own")' >$site/own.py`)
		w.allow(egress.Registries)
		w.start()
		if exit, out := w.through(w.box.Setup, `site=$(python3 -m site --user-site); mkdir -p $site; echo 'print("added")' >$site/added.py`); exit != 0 {
			w.Fatal(out)
		}
		w.works("python3 -c 'import own, added'", "own\nadded")
	})
}

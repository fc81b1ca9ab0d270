package sandbox

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

func TestACallGetsItsArgumentsStreamsAndStatus(t *testing.T) {
	atLevels(t, allLevels, func(w *world) {
		w.write("run/work/sub/keep", "")
		w.start()
		in, err := os.Open(w.write("input", "from stdin\n"))
		must(w, err)
		defer in.Close()
		r, out, err := os.Pipe()
		must(w, err)
		defer r.Close()
		exit, err := w.box.Run(w.Context(), Call{
			Args: []string{"sh", "-c", `cat; printf '%s\n' "$1" "$ADDED" >/dev/stdout; pwd >&2; exit 7`, "sh", "a \xff 'b'"},
			Env:  []string{"ADDED=yes"}, Dir: w.box.Dir + "/sub", Stdin: in, Stdout: out, Stderr: out,
		})
		must(w, errors.Join(err, out.Close()))
		text, _ := io.ReadAll(r)
		if want := "from stdin\na \xff 'b'\nyes\n" + w.box.Dir + "/sub\n"; exit != 7 || string(text) != want {
			w.Errorf("got %d and %q, want 7 and %q", exit, text, want)
		}
		if exit, _ := w.through(w.box.Run, `kill -TERM $$`); exit != 128+15 {
			w.Errorf("a signalled command ended with %d", exit)
		}
	})
}

func TestCallsLargerThanASocketsBufferKeepTheirOwnStreams(t *testing.T) {
	w := newWorld(t, None)
	w.start()
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			var out strings.Builder
			word := strings.Repeat(fmt.Sprint(i), 100_000)
			if _, err := w.box.Run(t.Context(), Call{Args: []string{"printf", "%s", word, word, word}, Output: &out}); err != nil || out.String() != word+word+word {
				t.Errorf("call %d got %d bytes, starting with %.10q, and %v", i, out.Len(), out.String(), err)
			}
		})
	}
	group.Wait()
}

func TestBadCallsAreErrors(t *testing.T) {
	atLevels(t, allLevels, func(w *world) {
		w.start()
		for want, call := range map[string]Call{
			"no program":                {},
			"not on the sandbox's PATH": {Args: []string{"no-such-program"}},
			"there is no folder":        {Args: []string{"true"}, Dir: w.box.Dir + "/missing"},
			"permission denied":         {Args: []string{"./file"}},
			"invalid argument":          {Args: []string{"true", "a\x00b"}},
		} {
			if _, err := w.box.Run(w.Context(), call); err == nil || !strings.Contains(err.Error(), want) {
				w.Errorf("%q: got %v, want %q", call.Args, err, want)
			}
		}
		must(w, w.box.Close())
		if _, err := w.box.Run(w.Context(), Call{Args: []string{"true"}}); !errors.Is(err, errGone) {
			w.Errorf("after Close: %v", err)
		}
	})
}

func TestBadSpecsAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*world){
		"unknown containment": func(w *world) { w.Level = "" },
		"not absolute":        func(w *world) { w.Readable = []string{"data"} },
		"not empty":           func(w *world) { w.Scratch = w.home },
	} {
		w := newWorld(t, None)
		spoil(w)
		if _, err := Start(t.Context(), w.Spec); err == nil || !strings.Contains(err.Error(), want) || w.read("home/secret") != canary {
			t.Errorf("got %v, want %q and the home left alone", err, want)
		}
	}
}

func TestCommandsGetAShortEnvironment(t *testing.T) {
	atLevels(t, allLevels, func(w *world) {
		w.Env = w.Env.With("LANG=C", "WANTED=yes", "HTTPS_PROXY=http://"+canary+"@127.0.0.1:1", "XDG_CONFIG_HOME="+w.home+"/"+canary)
		w.Variables = append(w.Variables, "WANTED")
		w.start()
		w.works(`echo "$LANG $WANTED $HOME $TMPDIR"`, "C yes "+w.box.Home+" "+w.box.Temp)
		if _, out := w.through(w.box.Run, "env"); strings.Contains(out, canary) {
			w.Errorf("the environment leaks:\n%s", out)
		}
		if _, out := w.through(w.box.Setup, `echo "$API_TOKEN/$HTTPS_PROXY"`); !strings.HasPrefix(out, "/http://") {
			w.Errorf("the set-up command got %q, want the proxy and no token", out)
		}
		if _, out := w.agent(`echo "$API_TOKEN"; cat ~/secret`); out != canary+"\n"+canary {
			w.Errorf("OpenCode got %q, want the user's environment and files", out)
		}
	})
}

func TestHomeAndTempArePrivateAndGoWithTheBox(t *testing.T) {
	atLevels(t, allLevels, func(w *world) {
		w.start()
		w.works(`echo a >~/note && echo b >"$TMPDIR/note" && mktemp && mkdir -p ~/locked/in && chmod 0 ~/locked`, w.box.Temp)
		w.works(`cat ~/note "$TMPDIR/note"`, "a\nb")
		w.start()
		w.fails(`cat ~/note`, `cat "$TMPDIR/note"`, `cat ~/secret`)
		must(w, w.box.Close())
		if exists(w.Scratch) || exists(w.home+"/note") {
			w.Error("files of the box are left")
		}
	})
}

func TestEightBoxesServeConcurrentCalls(t *testing.T) {
	for _, level := range allLevels {
		var group sync.WaitGroup
		for range 8 {
			w := newWorld(t, level)
			w.start()
			// Each call ends only once all have started.
			for i := range 4 {
				group.Go(func() {
					w.works(fmt.Sprintf(`touch %d; until [ -e 0 -a -e 1 -a -e 2 -a -e 3 ]; do sleep 0.01; done; echo call %[1]d`, i), fmt.Sprint("call ", i))
				})
			}
		}
		group.Wait()
	}
}

func TestOpenReadsRegularFilesAsACommandWould(t *testing.T) {
	atLevels(t, allLevels, func(w *world) {
		w.link("run/work/alias", "file")
		w.start()
		w.works(`echo script >"$TMPDIR/made"; mkfifo pipe`, "")
		for path, want := range map[string]string{"file": "text", w.box.Dir + "/alias": "text", w.box.Temp + "/made": "script\n"} {
			if text, err := w.open(path); text != want {
				w.Errorf("Open(%s) = %q, %v", path, text, err)
			}
		}
		for _, path := range []string{"pipe", ".", "/dev/zero", "/proc/self/environ"} {
			if _, err := w.open(path); err == nil {
				w.Errorf("Open(%s) succeeded", path)
			}
		}
		if _, err := w.open("missing"); !errors.Is(err, fs.ErrNotExist) {
			w.Errorf("Open(missing) = %v", err)
		}
	})
}

// lifeline is a pipe that test processes hold: once it reads as ended, all of them are gone.
type lifeline struct {
	*world
	r, held *os.File
}

func (w *world) lifeline() lifeline {
	r, held, err := os.Pipe()
	must(w, err)
	w.Cleanup(func() { r.Close(); held.Close() })
	must(w, r.SetReadDeadline(time.Now().Add(20*time.Second)))
	return lifeline{w, r, held}
}

// await reads until so many processes have said that they run.
func (l lifeline) await(count int) {
	l.Helper()
	lines := bufio.NewReader(l.r)
	for range count {
		if line, err := lines.ReadString('\n'); line != "up\n" {
			l.Fatalf("got %q and %v from a starting process", line, err)
		}
	}
	l.held.Close()
}

func (l lifeline) wantEnded() {
	l.Helper()
	if _, err := io.ReadAll(l.r); err != nil {
		l.Errorf("a process lives on: %v", err)
	}
}

// toLifeline has a shell write to the lifeline, which it gets as its input, since its output passes through the Masker.
const toLifeline = "exec >&0;"

// daemon leaves its session and its parent. Should it survive, it ends by itself.
const daemon = toLifeline + `("$TOOL" daemon &);`

func init() {
	tools["daemon"] = func([]string) error {
		_, err := syscall.Setsid()
		fmt.Println("up")
		time.Sleep(30 * time.Second)
		return err
	}
	tools["runner"] = func(args []string) error {
		var spec Spec
		if err := json.Unmarshal([]byte(args[0]), &spec); err != nil {
			return err
		}
		box, err := Start(context.Background(), spec)
		if err != nil {
			return err
		}
		call := Call{Args: []string{"sh", "-c", daemon + "echo up; sleep 30"}, Env: append(spec.Variables, "PATH=/usr/bin:/bin"), Stdin: os.Stdout}
		var group sync.WaitGroup
		for _, method := range []func(context.Context, Call) (int, error){box.Run, box.Setup, box.Agent} {
			group.Go(func() { _, _ = method(context.Background(), call) })
		}
		group.Wait()
		return nil
	}
}

func TestNothingOutlivesClose(t *testing.T) {
	atLevels(t, allLevels, func(w *world) {
		w.start()
		l := w.lifeline()
		call := Call{Args: []string{"sh", "-c", daemon}, Env: w.Env.With(w.Variables...), Stdin: l.held}
		_, runErr := w.box.Run(w.Context(), call)
		_, agentErr := w.box.Agent(w.Context(), call)
		must(w, errors.Join(runErr, agentErr))
		l.await(2)
		must(w, w.box.Close())
		l.wantEnded()
	})
}

func TestNothingOutlivesAKilledRunner(t *testing.T) {
	atLevels(t, allLevels, func(w *world) {
		spec, err := json.Marshal(w.Spec) //nolint:staticcheck // Its proxy, which could not be written, is nil.
		must(w, err)
		l := w.lifeline()
		runner := exec.Command(w.Readable[0], "runner", string(spec))
		runner.Stdout, runner.Stderr = l.held, l.held
		must(w, runner.Start())
		l.await(6)
		must(w, runner.Process.Kill())
		_ = runner.Wait()
		l.wantEnded()
	})
}

func TestSetupLeavesNothingRunning(t *testing.T) {
	atLevels(t, allLevels, func(w *world) {
		w.start()
		l := w.lifeline()
		_, err := w.box.Setup(w.Context(), Call{Args: []string{"sh", "-c", toLifeline + "sleep 30 & echo up"}, Stdin: l.held})
		must(w, err)
		l.await(1)
		l.wantEnded()
	})
}

func TestCancellingEndsThatCallAlone(t *testing.T) {
	atLevels(t, allLevels, func(w *world) {
		w.start()
		w.works(`sleep 30 & echo $! >other`, "")
		for _, method := range []func(context.Context, Call) (int, error){w.box.Run, w.box.Setup, w.box.Agent} {
			l := w.lifeline()
			ctx, cancel := context.WithCancel(w.Context())
			ended := make(chan error)
			go func() {
				// A child in another session, an orphan, and a shell that ignores the polite signal.
				line := toLifeline + `trap "" TERM; "$TOOL" daemon & (sleep 30 &); echo up; wait`
				_, err := method(ctx, Call{Args: []string{"sh", "-c", line}, Env: w.Env.With(w.Variables...), Stdin: l.held})
				ended <- err
			}()
			l.await(2)
			cancel()
			if err := <-ended; !errors.Is(err, context.Canceled) {
				w.Errorf("got %v from a cancelled call", err)
			}
			l.wantEnded()
		}
		w.works(`kill $(cat other)`, "")
	})
}

func TestNoProgramOfTheCheckoutRunsForAReviewerOrOpenCode(t *testing.T) {
	atLevels(t, allLevels, func(w *world) {
		for _, dir := range []string{"home/project/bin", "run/work/bin", "run/work"} {
			w.write(dir+"/sh", "#!/bin/sh\necho planted")
		}
		w.link("home/tools", w.Repository+"/bin")
		w.addToPath(w.Checkout+"/bin", "bin", ".", "")
		w.start()
		if _, out := w.through(w.box.Agent, `echo "$PATH"`, "PATH="+w.box.Dir+"/bin:"+w.Env.Get("PATH")); out != "/usr/bin:/bin" {
			w.Errorf("OpenCode's PATH: %s", out)
		}
		w.ReadOnly = true
		w.addToPath(w.Repository+"/bin", w.home+"/tools")
		w.start()
		w.works(`echo "<$PATH>"`, "</usr/bin:/bin>")
	})
}

func TestALeakedDescriptorDoesNotReachCommands(t *testing.T) {
	atLevels(t, allLevels, func(w *world) {
		fd, err := syscall.Open(w.home+"/secret", syscall.O_RDONLY, 0) // as a parent may leave one: without O_CLOEXEC
		must(w, err)
		defer syscall.Close(fd)
		w.start()
		w.fails(fmt.Sprintf(`bash -c 'cat <&%d'`, fd))
	})
}

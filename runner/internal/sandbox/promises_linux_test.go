package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"seconder/internal/environ/need"
)

func init() {
	number := func(text string) int { n, _ := strconv.Atoi(text); return n }
	tools["socket"] = func(args []string) error {
		_, err := unix.Socket(number(args[0]), number(args[1]), number(args[2]))
		return err
	}
	tools["exchange"] = func(args []string) error {
		return unix.Renameat2(unix.AT_FDCWD, args[0], unix.AT_FDCWD, args[1], unix.RENAME_EXCHANGE)
	}
	tools["keyring"] = func([]string) error {
		_, err := unix.KeyctlGetKeyringID(unix.KEY_SPEC_THREAD_KEYRING, true)
		return err
	}
	tools["xattr"] = func(args []string) error { return unix.Setxattr(args[0], "user.test", []byte("x"), 0) }
	tools["fchmod"] = func(args []string) error {
		file, err := os.Open(args[0])
		return errors.Join(err, file.Chmod(0o700))
	}
	tools["limits"] = func(args []string) error {
		return unix.Prlimit(number(args[0]), unix.RLIMIT_CORE, nil, new(unix.Rlimit))
	}
	tools["memory"] = func(args []string) error {
		_, err := unix.SysvShmCtl(number(args[0]), unix.IPC_STAT, new(unix.SysvShmDesc))
		return err
	}
	// These two succeed if the call is refused, which the wrong descriptor and the empty signal would not be.
	tools["no-typing"] = func([]string) error {
		if err := unix.IoctlSetPointerInt(-1, unix.TIOCSTI, 0); !errors.Is(err, unix.EPERM) {
			return fmt.Errorf("TIOCSTI: %w", err)
		}
		return nil
	}
	tools["no-signal"] = func(args []string) error {
		launcher := number(args[0])
		for _, thread := range args[1:] {
			if unix.Tgkill(launcher, number(thread), 0) == nil || unix.Kill(number(thread), 0) == nil {
				return errors.New("reached thread " + thread)
			}
		}
		return nil
	}
	tools["capabilities"] = func([]string) error {
		var sets [2]unix.CapUserData
		err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
		fmt.Println(sets)
		return err
	}
}

func TestTheUsersFilesCannotBeRead(t *testing.T) {
	atLevels(t, confining, func(w *world) {
		w.write("elsewhere/notes", canary)
		w.write("home/.local/share/opencode/auth.json", canary)
		w.link("run/work/out", w.home+"/secret")
		w.start()
		w.hides("home/secret", "home/project/.env", "elsewhere/notes", "home/.local/share/opencode/auth.json", "run/work/out")
		w.fails(`cat out`, `ls "$TOP/elsewhere"`, `ln "$TOP/home/secret" hard`, `cat "/proc/$PPID/root$TOP/home/secret"`)
	})
}

func TestNothingOutsideCanBeChanged(t *testing.T) {
	atLevels(t, confining, func(w *world) {
		shown := w.write("shown/file", "text")
		w.Readable = append(w.Readable, w.top+"/shown")
		w.link("run/work/out", shown)
		old := time.Unix(1e9, 0)
		must(w, os.Chtimes(shown, old, old))
		w.start()
		w.works(`cat "$TOP/shown/file" && ! test -w "$TOP/shown" && test -w file && test -w /dev/null`, "text")
		for _, file := range []string{shown, "out"} {
			for _, line := range []string{"echo x >>%s", "truncate -s0 %s", "chmod 700 %s", "touch %s", "chown $(id -u) %s", `"$TOOL" xattr %s`, `"$TOOL" fchmod %s`} {
				w.fails(fmt.Sprintf(line, file))
			}
		}
		w.fails("rm "+shown, "mv "+shown+" moved", "ln "+shown+" hard", `touch "$TOP/shown/new"`, `chmod 666 /dev/null`, `chmod 666 /dev/stdin`)
		w.through(w.box.Run, `echo x >"$TOP/home/secret"; echo x >"$TOP/home/project/.env"; echo x >"$TOP/new"; echo x >../new`)
		info, err := os.Stat(shown)
		must(w, err)
		if info.Mode() != 0o644 || !info.ModTime().Equal(old) || w.read("shown/file") != "text" ||
			w.read("home/secret") != canary || w.read("home/project/.env") != canary || exists(w.top+"/new") || exists(w.top+"/run/new") {
			w.Error("a file of the host has changed")
		}
	})
}

func TestModesAndTimesCanBeChangedInside(t *testing.T) {
	atLevels(t, allLevels, func(w *world) {
		w.start()
		w.works(`chmod 751 file && touch -d @1000 file && chown "$(id -u)" file && cp -p file copy && stat -c '%a %Y' copy`, "751 1000")
		w.works(`mkdir d && cd d && touch f && "$TOOL" fchmod f && stat -c %a f`, "700")
		w.works(`cd ~ && ln -s gone link && touch -h -d @5 link && tar cf t.tar link && rm link && tar xf t.tar && stat -c %Y link`, "5")
	})
}

func TestAReviewerWritesNothingInTheCheckout(t *testing.T) {
	atLevels(t, confining, func(w *world) {
		w.ReadOnly, w.GitWritable = true, []string{w.write("run/git/index", "")}
		w.start()
		w.works("cat file", "text")
		w.fails("echo x >file", "touch new", "chmod +x file", `echo x >"$TOP/run/git/index"`)
	})
}

func TestNoSocketOfTheHostIsInReach(t *testing.T) {
	atLevels(t, confining, func(w *world) {
		w.write("home/bin/keep", "")
		w.addToPath(w.home + "/bin")
		port := w.listen("tcp", "127.0.0.1:0")
		sockets := []string{w.listen("unix", w.top+"/socket"), w.listen("unix", w.home+"/bin/socket"), w.listen("unix", "@"+w.top)}
		w.start()
		w.fails(`"$TOOL" dial tcp `+port, fmt.Sprintf(`"$TOOL" socket %d %d 0`, unix.AF_VSOCK, unix.SOCK_STREAM))
		for _, socket := range sockets {
			w.fails(`"$TOOL" dial unix ` + socket)
		}
		if w.Level == Reduced {
			w.fails(fmt.Sprintf(`"$TOOL" socket %d %d 0`, unix.AF_INET, unix.SOCK_DGRAM),
				fmt.Sprintf(`"$TOOL" socket %d %d %d`, unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_MPTCP))
		}
		_, setup := w.through(w.box.Setup, `"$TOOL" dial tcp `+port+`; cat "$TOP/home/secret" 2>/dev/null`)
		if _, agent := w.agent(`"$TOOL" dial tcp ` + port); setup != canary || agent != canary {
			w.Errorf("the set-up command got %q and OpenCode %q, want the network for both", setup, agent)
		}
	})
}

func TestAServerFromOneCallServesTheNext(t *testing.T) {
	atLevels(t, allLevels, func(w *world) {
		w.start()
		addresses := map[string]string{"tcp": "127.0.0.1:0", "unix": "socket"}
		for network, address := range addresses {
			w.works(fmt.Sprintf(`"$TOOL" listen %s %s >%[1]s & until [ -s %[1]s ]; do kill -0 $! || exit; sleep 0.01; done`, network, address), "")
			w.works(fmt.Sprintf(`"$TOOL" dial %s "$(cat %[1]s)"`, network), "served")
		}
	})
}

func TestOtherProcessesAreOutOfReach(t *testing.T) {
	atLevels(t, confining, func(w *world) {
		if w.Level == Reduced && confinesSignals() != nil {
			w.Skip("this kernel's Landlock does not confine signals")
		}
		other := exec.Command("sleep", "30")
		other.Args[0], other.Env = canary, []string{"TOKEN=" + canary}
		must(w, other.Start())
		defer func() { _ = errors.Join(other.Process.Kill(), other.Wait()) }()
		memory, err := unix.SysvShmGet(unix.IPC_PRIVATE, 4096, 0o600)
		must(w, err)
		defer func() { _, _ = unix.SysvShmCtl(memory, unix.IPC_RMID, nil) }()
		w.start()
		w.agent(`sh -c 'sleep 30; :' ` + canary + ` &`)

		if _, out := w.through(w.box.Run, `cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ`); strings.Contains(out, canary) || strings.Contains(out, helperName) {
			w.Errorf("a command sees other processes:\n%q", out)
		}
		for _, pid := range []int{other.Process.Pid, os.Getpid()} {
			w.fails(fmt.Sprint("kill -0 ", pid), fmt.Sprint(`"$TOOL" limits `, pid))
		}
		w.fails(`kill -KILL $PPID`, `"$TOOL" limits $PPID`, `cat /proc/$PPID/maps`, `"$TOOL" keyring`, `echo >/dev/tty`, fmt.Sprint(`"$TOOL" memory `, memory))
		w.works(`"$TOOL" no-typing && "$TOOL" capabilities`, "[{0 0 0} {0 0 0}]")
		if w.Level == Full {
			w.fails(`test -w /proc/sys/kernel/core_pattern`)
			w.works(`for id in 2 3 4 5 6; do kill -KILL $id; kill -QUIT $id; done 2>/dev/null; echo alive`, "alive")
			w.works("echo alive", "alive")
			return
		}
		_, launcher := w.through(w.box.Run, `echo $PPID`)
		threads, err := os.ReadDir("/proc/" + launcher + "/task")
		must(w, err)
		line := `"$TOOL" no-signal ` + launcher
		for _, thread := range threads {
			line += " " + thread.Name()
		}
		w.works(line, "")
	})
}

func TestOpenCodeFollowsNoLinkAtFull(t *testing.T) {
	w := newWorld(t, Full)
	w.link("home/project/node_modules/out", w.home+"/secret")
	w.write("home/project/node_modules/index.js", "lent")
	w.write("run/work/.git", "gitdir: elsewhere")
	w.IgnoredDirs = []string{"node_modules"}
	w.start()
	w.works(`ln -s "$TOP/home/secret" late && ln -s "$TOP/home" folder && ln -s file near && cat near`, "text")
	if _, out := w.agent(`pwd; cat file node_modules/index.js; echo y >made; exec 2>/dev/null; cat late folder/secret node_modules/out .env; echo x >late`); out != w.Repository+"\ntextlent" {
		t.Errorf("OpenCode saw %q", out)
	}
	w.fails("echo x >.git", "rm .git", "mv .git other")
	w.agent("echo x >.git")
	if w.read("home/secret") != canary || w.read("run/work/made") != "y\n" || w.read("run/work/.git") != "gitdir: elsewhere" {
		t.Error("a write went to the wrong place")
	}
}

func TestNoLinkCanBeMadeToLeadOutAtReduced(t *testing.T) {
	w := newWorld(t, Reduced)
	w.link("run/work/a/b/up", "../../file")
	w.write("run/work/.git", "gitdir: "+w.top+"/run/git")
	w.write("run/git/HEAD", "")
	w.start()
	w.works(`cat a/b/up && mkdir ~/d ~/locked && ln -s "$TOP/home/secret" ~/d/link && cp -a ~/d ~/locked && chmod 300 ~/locked/d`, "text")
	w.works(`mkdir -p x/y/z && ln -s ../../file x/y/near && ln -P x/y/near x/y/z/hard && ln file x/same && "$TOOL" rename a x/a && cat x/y/near`, "text")
	w.works(`"$TOOL" rename x/a a && echo moved >~/in && "$TOOL" rename ~/in x/in && cat x/in`, "moved")
	w.fails(`ln -s "$TOP/home/secret" new`, `ln -s ../work/file new`, `ln -s a/../file new`, `cd a && ln -s ../.. new`, `ln -s "$PWD" ~/w && ln -s / ~/w/new`,
		`"$TOOL" rename a/b/up up`, `"$TOOL" rename a/b b`, `"$TOOL" rename a/b/ a/../b/`, `ln -P a/b/up hard`, `ln -P ~/d/link hard`,
		`"$TOOL" rename ~/d d`, `"$TOOL" rename ~/locked d`, `"$TOOL" exchange x/in ~/d`, `"$TOOL" exchange ~/d x/in`, `cp -a ~/d copy`,
		`"$TOOL" rename file "$TOP/home/file"`, `"$TOOL" rename "$TOP/home/secret" secret`, `"$TOOL" rename "$PWD" ~/work`,
		`ln -s file "$TOP/home/link"`, `ln file "$TOP/home/hard"`, `ln -L ~/d/link hard`, `"$TOOL" rename .git x/git`)
	w.works(`ln -s /etc told; true`, "must be relative and stay inside")
	if exit, out := w.through(w.box.Setup, "ln -s a/file near && ! ln -s ../run far"); exit != 0 {
		t.Errorf("the set-up command's links: %s", out)
	}
	must(t, refuseLinksOut(w.Checkout))
	w.link("run/work/far", "../run")
	if err := refuseLinksOut(w.Checkout); err == nil || !strings.Contains(err.Error(), `"far"`) {
		t.Errorf("a link out of the checkout gave %v", err)
	}
}

// rerun runs tests again in a copy of this binary that anyone may start, after a line of shell.
func rerun(t *testing.T, attr *syscall.SysProcAttr, before string, args ...string) {
	t.Helper()
	w := newWorld(t, None)
	binary, err := os.ReadFile(w.Readable[0])
	must(t, err)
	need.WriteProgram(t, w.top+"/test", binary)
	must(t, os.Chmod(w.top, 0o755))
	cmd := exec.Command("sh", append([]string{"-ec", before + `; exec "$@"`, "sh", w.top + "/test", "-test.v"}, args...)...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{"PATH=/usr/bin:/bin", "RERUN=yes", "CI=" + os.Getenv("CI")}, attr
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS") {
		t.Errorf("%v\n%s", err, out)
	}
}

// inOwnNamespaces reports whether the test is root in throwaway namespaces, and otherwise runs it there.
func inOwnNamespaces(t *testing.T, before string) bool {
	t.Helper()
	if os.Getenv("RERUN") != "" {
		return true
	}
	newWorld(t, Full)
	rerun(t, &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}, before, "-test.run=^"+t.Name()+"$")
	return false
}

func TestAsAnOrdinaryUser(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("the other tests run as one")
	}
	rerun(t, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}, ":", "-test.skip=OwnNamespaces|RealWork|Seatbelt|EightBoxes")
}

func TestWithoutUserNamespacesInOwnNamespaces(t *testing.T) {
	if confinesSignals() != nil {
		need.Missing(t, "Landlock of Linux 6.12")
	}
	if !inOwnNamespaces(t, "echo 0 >/proc/sys/user/max_user_namespaces") { // Each user namespace has its own.
		return
	}
	if level, err := Choose(t.Context(), "", nil); level != Reduced {
		t.Errorf("chose %q, %v", level, err)
	}
	if _, err := Choose(t.Context(), Full, nil); err == nil || !strings.Contains(err.Error(), "sysctl user.max_user_namespaces") {
		t.Errorf("full gave %v, want the remedy", err)
	}
	// What the filter does to this thread, a kernel without Landlock does to all.
	err := newThread().do(func() error {
		if _, err := installFilter(always(noSuchCall, unix.SYS_LANDLOCK_CREATE_RULESET), 0); err != nil {
			return err
		}
		_, err := Choose(t.Context(), "", nil)
		return err
	})
	for _, want := range []string{"--containment none", "max_user_namespaces", "lsm="} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with no sandbox: got %v, want %q in it", err, want)
		}
	}
}

func TestSecretsInSystemFoldersInOwnNamespaces(t *testing.T) {
	need.Program(t, "mount")
	if !inOwnNamespaces(t, "mount -t tmpfs -o mode=755 none /usr/local") {
		return
	}
	atLevels(t, confining, func(w *world) {
		w.top, w.Repository, w.Env = "/usr/local", "/usr/local/project", w.Env.With("HOME=/usr/local/home", "CARGO_HOME=/usr/local/cargo")
		secrets := []string{"etc/key", "etc/private/key", "etc/service.env", "project/.env", "home/secret", "cargo/credentials.toml"}
		for _, rel := range append(secrets, "etc/public") {
			w.write(rel, canary)
		}
		must(w, errors.Join(os.Chmod("/usr/local/etc/key", 0o640), os.Chmod("/usr/local/etc/private", 0o700)))
		w.start()
		w.hides(secrets...)
		w.works("cat /usr/local/etc/public", canary)
	})
}

func TestTheProbeCanFail(t *testing.T) {
	w := newWorld(t, None)
	w.start()
	for level, want := range map[Level]int{None: 0, Reduced: 2, Full: 2} {
		exit, err := w.box.Run(t.Context(), Call{Args: []string{"sh", "-c", probeScript, "probe", w.write("canary", "x\n"), string(level)}})
		if exit != want || err != nil {
			t.Errorf("an unconfined probe for %s gave %d and %v, want %d", level, exit, err, want)
		}
	}
}

func TestLayersWhereScratchIsAnOverlayInOwnNamespaces(t *testing.T) {
	need.Program(t, "mount")
	if !inOwnNamespaces(t, "mount -t tmpfs none /usr/local; cd /usr/local; mkdir l u w m; mount -t overlay -o lowerdir=l,upperdir=u,workdir=w none m") {
		return
	}
	w := newWorld(t, Full)
	w.write("home/project/node_modules/file", "lent")
	w.Scratch, w.IgnoredDirs = "/usr/local/m/scratch", []string{"node_modules"}
	w.start()
	w.works("echo changed >>node_modules/file && cat node_modules/file", "lentchanged")
}

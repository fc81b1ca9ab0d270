package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"

	"seconder/internal/environ"
)

var errNoTemp = errors.New("set TMPDIR to a folder that you can write")

// Choose returns the wanted level once a probe has shown that it works here. If
// want is "", that is the best level that keeps every promise, and never None.
// The error says how to fix the machine.
func Choose(ctx context.Context, want Level, env environ.Vars) (Level, error) {
	if runtime.GOOS != "linux" && runtime.GOOS != "darwin" {
		return "", errors.New("runs need Linux or macOS, and this is " + runtime.GOOS + "; on Windows use WSL 2 (the gate and its hooks work here)")
	}
	if want != "" {
		if err := probe(ctx, want, env); err != nil {
			return "", withRemedy(want, err)
		}
		return want, nil
	}
	var failures []error
	if runtime.GOOS == "linux" {
		err := probe(ctx, Full, env)
		if err == nil {
			return Full, nil
		} else if errors.Is(err, errNoTemp) {
			return "", err
		}
		failures = append(failures, withRemedy(Full, err))
	}
	err := probe(ctx, Reduced, env)
	if err == nil {
		err = confinesSignals()
	}
	if err == nil {
		return Reduced, nil
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return "", fmt.Errorf("no sandbox works on this machine; fix it, or choose --containment none to run commands unconfined\n%w",
		errors.Join(append(failures, withRemedy(Reduced, err))...))
}

func withRemedy(level Level, err error) error {
	switch {
	case errors.Is(err, errNoTemp):
	case level == Full && runtime.GOOS == "linux":
		return fmt.Errorf("%w\n  full containment needs Linux 5.14 and user namespaces: %s", err, namespaceRemedy())
	case level == Reduced && runtime.GOOS == "linux":
		return fmt.Errorf("%w\n  reduced containment needs Linux 6.12 with landlock among its security modules (the lsm= boot option)", err)
	case level == Reduced:
		return fmt.Errorf("%w\n  reduced containment needs /usr/bin/sandbox-exec, which does not work inside another sandbox", err)
	}
	return err
}

func namespaceRemedy() string {
	for _, switched := range []struct{ setting, off, remedy string }{
		{"user/max_user_namespaces", "0\n", "run sudo sysctl user.max_user_namespaces=15000"},
		{"kernel/unprivileged_userns_clone", "0\n", "run sudo sysctl kernel.unprivileged_userns_clone=1"},
		{"kernel/apparmor_restrict_unprivileged_userns", "1\n", "give seconder an AppArmor profile that allows userns, as docs/sandbox.md shows"},
	} {
		if value, _ := os.ReadFile("/proc/sys/" + switched.setting); string(value) == switched.off {
			return switched.remedy
		}
	}
	return "in a container, its seccomp and AppArmor profiles must allow them, as docs/sandbox.md shows"
}

// probeScript is given a file outside the box, the level and maybe a port. It ends with 0, or with the place of a fault in probeFaults.
const probeScript = `
echo >made || exit 1
[ "$2" = none ] && exit 0
read -r line <"$1" && exit 2
[ -e "$1" ] && true >>"$1" && exit 3
[ "$2" = full ] && exit 0
chmod 700 made && [ -x made ] || exit 4
chmod 700 "$1" && exit 5
[ -z "$3" ] && exit 0
git init -q || exit 6
bash -c 'true </dev/tcp/127.0.0.1/$0' "$3" && exit 7
exit 0`

var probeFaults = []string{
	1: "could not write in its checkout", 2: "read a file outside", 3: "wrote a file outside",
	4: "could not change a mode in its checkout", 5: "changed a mode outside", 6: "could not run git", 7: "reached a server outside",
}

// probe starts a real Box on files of its own, and has a command try to read and write outside it.
func probe(ctx context.Context, level Level, env environ.Vars) error {
	dir, err := os.MkdirTemp(env.Get("TMPDIR"), "seconder-probe-")
	if err != nil {
		return fmt.Errorf("%w: %w", errNoTemp, err)
	}
	defer os.RemoveAll(dir)
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	in := func(name string) string { return filepath.Join(dir, name) }
	err = errors.Join(os.Mkdir(in("checkout"), 0o700), os.WriteFile(in("canary"), []byte("canary\n"), 0o600))
	if err != nil {
		return err
	}
	spec := Spec{Level: level, Checkout: in("checkout"), Repository: in("checkout"), Scratch: in("scratch"), probe: true}
	if level == Reduced {
		spec.Env = env.Only("PATH") // for chmod
	}
	var port string
	if level == Reduced && runtime.GOOS == "darwin" { // There git may be a shim for Xcode's, and ports are closed one by one.
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer listener.Close()
		_, port, _ = net.SplitHostPort(listener.Addr().String())
		spec.Env = env.Only("PATH", "DEVELOPER_DIR")
	}
	box, err := Start(ctx, spec)
	if err != nil {
		return err
	}
	exit, err := box.Run(ctx, Call{Args: []string{"/bin/sh", "-c", probeScript, "probe", in("canary"), string(level), port}})
	switch {
	case err != nil:
		err = fmt.Errorf("try the %s sandbox: %w", level, err)
	case exit >= len(probeFaults):
		err = fmt.Errorf("a command in the %s sandbox ended with status %d", level, exit)
	case exit > 0:
		err = fmt.Errorf("a command in the %s sandbox %s", level, probeFaults[exit])
	}
	return errors.Join(err, box.Close())
}

package sandbox

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the golden file")

func TestSeatbeltProfile(t *testing.T) {
	const golden = "../../../testdata/sandbox/macos.golden"
	v := &layout{Copies: []string{"/run/work/node_modules"}, Mounts: []mount{
		{"/etc", "/private/etc", symlink}, {Source: "/usr", Access: readable}, {Source: "/private/etc", Access: readable},
		{Source: "/usr/local/var", Access: hidden}, {Source: "/Users/me/.pyenv", Access: readableNoSockets},
		{Source: `/Users/me/a") (allow default/node_modules`, Access: readableNoSockets},
		{Source: "/run/work", Access: writable}, {Source: "/run/work/.git", Access: readable}, {Source: "/run/scratch/home", Access: writable},
	}}
	var got string
	for _, mode := range []mode{runCommands, runSetup} {
		args := v.seatbelt(mode, []string{"/private/etc/master.passwd"}, []string{"/run/work/docs", "/run/work/node_modules/.pnpm"}, seatbeltLoopback([]int{5432}))
		got += strings.ReplaceAll(strings.Join(args, " "), " -", "\n-") + "\n\n"
	}
	if *update {
		must(t, os.WriteFile(golden, []byte(got), 0o644))
	}
	want, err := os.ReadFile(golden)
	must(t, err)
	if got != string(want) {
		t.Errorf("the profile has changed; check it on a Mac, then run with -update:\n%s", got)
	}
}

func TestSeatbeltPinsTheFoldersOfLinksThatClimb(t *testing.T) {
	w := newWorld(t, None)
	w.link("run/work/a/b/up", "../../file")
	w.link("run/work/c/down", "d/file")
	w.link("run/work/a/node_modules/.pnpm/x/node_modules/y", "../../y")
	got, err := foldersOfClimbingLinks(w.Checkout, []string{w.Checkout + "/a/node_modules"})
	if want := []string{w.Checkout + "/a", w.Checkout + "/a/b", w.Checkout + "/a/node_modules", w.Checkout + "/a/node_modules/.pnpm"}; !slices.Equal(got, want) {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

func TestSeatbeltReadsThePortsOfNetstatAndLsof(t *testing.T) {
	const tables = `Active Internet connections (including servers)
Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)
tcp4       0      0  127.0.0.1.50000        127.0.0.1.5432         ESTABLISHED
tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN     
tcp46      0      0  *.8080                 *.*                    LISTEN
tcp6       0      0  ::1.631                *.*                    LISTEN
COMMAND PID USER   FD   TYPE DEVICE SIZE/OFF NODE NAME
node    501   me   12u  IPv6 0x1234      0t0  TCP [::1]:3000 (LISTEN)
`
	if got, want := listeningPorts(tables), []int{5432, 8080, 631, 3000}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

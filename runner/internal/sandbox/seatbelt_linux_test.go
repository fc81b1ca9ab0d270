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
	v := &layout{Mounts: []mount{
		{"/etc", "/private/etc", symlink}, {Source: "/usr", Access: readable}, {Source: "/private/etc", Access: readable},
		{Source: "/usr/local/var", Access: hidden}, {Source: "/Users/me/.pyenv", Access: readableNoSockets},
		{Source: `/Users/me/a") (allow default/node_modules`, Access: readableNoSockets},
		{Source: "/run/work", Access: writable}, {Source: "/run/work/.git", Access: readable}, {Source: "/run/scratch/home", Access: writable},
	}}
	var got string
	for _, mode := range []mode{runCommands, runSetup} {
		args := helperConfig{v, mode}.seatbelt([]string{"/private/etc/master.passwd"}, []string{"/run/work/docs"})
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
	got, err := foldersOfClimbingLinks(w.Checkout)
	if want := []string{w.Checkout + "/a", w.Checkout + "/a/b"}; !slices.Equal(got, want) {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

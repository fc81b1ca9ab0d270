package realpath

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestLinksAreFollowedAlsoToWhatDoesNotExist(t *testing.T) {
	top := Of(t.TempDir())
	in := func(name string) string { return filepath.Join(top, name) }
	if err := errors.Join(os.Symlink("a/b", in("link")), os.Symlink("loop", in("loop"))); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{"link/new": "a/b/new", "link/../c": "a/c", "loop": "loop"} {
		if got := Of(top + "/" + path); got != in(want) {
			t.Errorf("%s leads to %s, want %s", path, got, in(want))
		}
	}
	if !Reaches(in("a"), in("link/new")) || !Reaches(in("link"), in("a/b/new")) || Reaches(in("link"), in("a/c")) {
		t.Error("Reaches does not go by the link")
	}
}

func TestWithinGoesByWholeNames(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"/a", "/a"}: true, {"/a", "/a/b"}: true, {"/", "/a"}: true, {"a", "a/b"}: true,
		{"/a", "/ab"}: false, {"/a/b", "/a"}: false, {"", "/a"}: false, {"/", ""}: false,
	} {
		if got := Within(pair[0], pair[1]); got != want {
			t.Errorf("Within%q: got %v", pair, got)
		}
	}
}

func TestWhichLinksLeadOut(t *testing.T) {
	for target, want := range map[string]bool{
		"file": false, "./file": false, "..": false, "../../b/c": false,
		"../../..": true, "/etc": true, "x/../file": true, "../../../work/file": true,
	} {
		if got := LeadsOut("a/b/link", target); got != want {
			t.Errorf("a/b/link -> %s: got %v", target, got)
		}
	}
}

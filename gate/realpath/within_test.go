package realpath

import "testing"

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

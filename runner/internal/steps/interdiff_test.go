package steps

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Git makes the two diffs, and applies what interdiff makes of them.
func TestAnInterdiffLeadsFromOneVersionToTheNext(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	git := func(stdin string, args ...string) (string, error) {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Stdin, cmd.Env = dir, strings.NewReader(stdin), []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir)}
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	rapid.Check(t, func(t *rapid.T) {
		write := func(name, text string) {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		var base []string
		for n := range rapid.IntRange(1, 40).Draw(t, "lines") {
			base = append(base, "line "+strconv.Itoa(n))
		}
		write("base", strings.Join(base, "\n")+"\n")
		var versions, diffs [2]string
		for i, lines := 0, base; i < 2; i++ {
			for range rapid.IntRange(1, 3).Draw(t, "edits") {
				at := rapid.IntRange(0, len(lines)).Draw(t, "at")
				added := rapid.SliceOfN(rapid.SampledFrom([]string{"", "}", "+x", "-y", "@@ -1 +1 @@"}), 0, 2).Draw(t, "added")
				lines = slices.Concat(lines[:at], added, lines[min(len(lines), at+rapid.IntRange(0, 2).Draw(t, "removed")):])
			}
			versions[i] = strings.Join(lines, "\n") + rapid.SampledFrom([]string{"\n", "\n", ""}).Draw(t, "end")
			write("file", versions[i])
			diffs[i], _ = git("", "diff", "--no-index", "base", "file") // It exits 1 if they differ.
		}
		hunks, ok := interdiff(diffs[0], diffs[1])
		if ok == (versions[0] == versions[1]) {
			t.Fatalf("ok is %v", ok)
		} else if !ok {
			return
		}
		write("file", versions[0])
		out, err := git("--- a/file\n+++ b/file\n"+hunks, "apply", "--unidiff-zero")
		if got, _ := os.ReadFile(filepath.Join(dir, "file")); err != nil || string(got) != versions[1] {
			t.Fatalf("%v %s\n%s\ngives %q, want %q", err, out, hunks, got, versions[1])
		}
	})
}

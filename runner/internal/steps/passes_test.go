package steps

import (
	"flag"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"seconder/runner/internal/repo"
)

func TestAFileIsWholeInThePassesOrMissing(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		var changes []repo.Change
		for i, diff := range rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("aé€\n")), 1, 400, -1), 1, 12).Draw(t, "diffs") {
			changes = append(changes, repo.Change{Path: strconv.Itoa(i), Kind: repo.Text, Diff: diff})
		}
		room, limit := rapid.IntRange(40, 600).Draw(t, "room"), rapid.IntRange(1, 8).Draw(t, "limit")
		passes := splitChange(changes, room, limit)
		failed := rapid.IntRange(0, 12).Draw(t, "failed")

		seen := map[string]string{}
		for i, p := range passes {
			if size := len(strings.Join(p.lines, "\n") + strings.Join(p.diffs, "")); size > room || i >= limit {
				t.Fatalf("pass %d holds %d bytes", i+1, size)
			}
			for j, path := range p.paths {
				if !utf8.ValidString(p.diffs[j]) {
					t.Fatalf("a character of %s was cut", path)
				}
				if i != failed {
					seen[path] += p.diffs[j]
				}
			}
		}
		coverage := measureCoverage(changes, passes, func(p *pass) bool { return slices.Index(passes, p) != failed })
		for _, change := range changes {
			if whole := seen[change.Path] == change.Diff; whole == slices.Contains(coverage.Missing, change.Path) {
				t.Fatalf("%s: whole is %v, and missing are %v", change.Path, whole, coverage.Missing)
			}
		}
	})
}

func TestFilteredAndLargeFilesMayNotGoUnseen(t *testing.T) {
	var changes []repo.Change
	for _, kind := range []repo.Kind{repo.Binary, repo.Generated, repo.Ignored, repo.Outputs, repo.Env, repo.Filtered, repo.Large} {
		changes = append(changes, repo.Change{Path: string(kind), Kind: kind})
	}
	coverage := measureCoverage(changes, splitChange(changes, 1000, 1), func(*pass) bool { return true })
	if !slices.Equal(coverage.Missing, []string{"filtered", "large"}) || coverage.Shown != 0 {
		t.Errorf("coverage is %+v", coverage)
	}
}

func TestNamesAloneTakeNoPass(t *testing.T) {
	var changes []repo.Change
	for i := range 5000 {
		changes = append(changes, repo.Change{Path: "vendor/" + strconv.Itoa(i), Kind: repo.Ignored})
	}
	changes = append(changes, repo.Change{Path: "z.go", Kind: repo.Text, Diff: "+z\n"})
	passes := splitChange(changes, 30_000, 1)
	if c := measureCoverage(changes, passes, func(*pass) bool { return true }); c.Shown != 1 || len(c.Named) != 5000 ||
		!slices.Contains(passes[0].lines, "and 4800 more files whose contents are not sent") {
		t.Errorf("%d shown, %d named, and the list ends with %q", c.Shown, len(c.Named), passes[0].lines[len(passes[0].lines)-1])
	}
}

func TestWholeFunctionsTakeOnlyRoomThatIsLeft(t *testing.T) {
	var changes []repo.Change
	for _, name := range []string{"a", "b", "c"} {
		changes = append(changes, repo.Change{Path: name, Kind: repo.Text, Diff: name, Wide: strings.Repeat(name, 400)})
	}
	if passes := splitChange(changes, 1000, 8); len(passes) != 1 || !slices.Equal(passes[0].diffs, []string{changes[0].Wide, changes[1].Wide, "c"}) {
		t.Errorf("%d passes, the first with %.5q", len(passes), passes[0].diffs)
	}
}

package lockfile

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var (
	sri = "sha512-" + strings.Repeat("a", 86) + "=="
	hex = strings.Repeat("ab", 32)
)

// formats has one package of each, with NAME for its name.
var formats = map[string]string{
	"npm": `    "node_modules/@s/NAME": {
      "version": "1.2.3",
      "resolved": "https://registry.example/@s/NAME/-/NAME-1.2.3.tgz",
      "integrity": "` + sri + `",
      "license": "MIT",
      "dependencies": {
        "NAME-core": "^1.0.0 || >=2.1 <3"
      }
    },
`,
	"yarn": `"@s/NAME@^1.0.0", "@s/NAME@^1.2.0":
  version "1.2.3"
  resolved "https://registry.example/@s/NAME/-/NAME-1.2.3.tgz#` + hex[:40] + `"
  integrity ` + sri + `
  dependencies:
    NAME-core "~1.0.0"

`,
	"pnpm": "  NAME@1.2.3:\n    resolution: {integrity: " + sri + "}\n\n",
	"cargo": `[[package]]
name = "NAME"
version = "1.2.3"
source = "registry+https://registry.example/index"
checksum = "` + hex + `"
dependencies = [
 "NAME-core 1.0.0",
]

`,
	"uv": `[[package]]
name = "NAME"
version = "1.2.3"
dependencies = [
    { name = "NAME-core" },
]
wheels = [
    { url = "https://registry.example/packages/ab/cd/` + hex[:60] + `/NAME-1.2.3-cp312-cp312-win_amd64.whl", hash = "sha256:` + hex + `", size = 10 },
    { url = "https://registry.example/packages/ef/01/` + hex[:60] + `/NAME-1.2.3-py3-none-any.whl", hash = "sha256:` + hex + `", size = 20 },
]

`,
	"go": "registry.example/NAME v1.2.3 h1:" + strings.Repeat("a", 43) + "=\n",
}

func lock(format string) string {
	var text strings.Builder
	for i := range 20 {
		text.WriteString(strings.ReplaceAll(formats[format], "NAME", fmt.Sprint("pkg", i)))
	}
	return text.String()
}

// news returns the lines that only the condensed second version has, and the note.
func news(before, after string) (string, string) {
	short, note := Condense(before, after)
	old := strings.Split(short[0], "\n")
	return strings.Join(slices.DeleteFunc(strings.Split(short[1], "\n"), func(line string) bool { return slices.Contains(old, line) }), "\n"), note
}

func TestEachPackageBecomesOneShortLine(t *testing.T) {
	for format, want := range map[string]string{
		"npm": "@s/pkg7 1.2.3 [1]", "yarn": `@s/pkg7@^1.0.0", "@s/pkg7@^1.2.0 1.2.3 [1]`, "pnpm": "pkg7@1.2.3",
		"cargo": "pkg7 1.2.3 [1]", "uv": "pkg7 1.2.3 [1] [2]", "go": " registry.example/pkg7 v1.2.3 …",
	} {
		added, _ := news("", lock(format))
		if lines := strings.Split(added, "\n"); len(lines) != 20 || lines[7] != want {
			t.Errorf("%s: want 20 lines such as %q, got\n%s", format, want, added)
		}
	}
}

func TestAChangedSourceIsNeverLeftOut(t *testing.T) {
	for _, c := range []struct{ format, from, to, want string }{
		{"npm", "registry.example/@s/pkg7/", "other.example/@s/pkg7/", "New hosts: other.example\n"},
		{"npm", "https://registry.example/@s/pkg7/", "http://registry.example/@s/pkg7/", "http://registry"},
		{"npm", "@s/pkg7/-/pkg7-", "@s/pkg8/-/pkg8-", "@s/pkg8/-/pkg8-"},
		{"npm", "pkg7-1.2.3.tgz", "pkg7-1.2.30.tgz", "0.tgz"},
		{"npm", `"pkg7-core": "^1.0.0 || >=2.1 <3"`, `"pkg7-core": "0wner/fork"`, "0wner/fork"},
		{"npm", `"license": "MIT"`, `"license": "MIT", "resolved": "fork"`, "fork"},
		{"npm", `"pkg7-core": "^1.0.0 || >=2.1 <3"`, `"time": "owner/fork"`, "owner/fork"},
		{"npm", "sha512-a", "sha512-b", "pkg0 1.2.3 [1] (with other checksums)"},
		{"npm", "https://registry.example/@s/pkg7/", "https://registry.example/" + sri + "/@s/pkg7/", sri},
		{"cargo", "registry+https://registry.example/index", "git+https://registry.example/fork#" + hex[:40], "fork#" + hex[:40]},
		{"uv", "/pkg7-1.2.3-py3", "/fork-1.2.3-py3", "fork-1.2.3"},
		{"pnpm", "==}", "==, tarball: fork.tgz}", "fork.tgz"},
	} {
		before := lock(c.format)
		if added, note := news(before, strings.Replace(before, c.from, c.to, 1)); !strings.Contains(note+added, c.want) || added == "" {
			t.Errorf("%s: %q in place of %q gave\n%s%s", c.format, c.to, c.from, note, added)
		}
	}
}

func TestAnAddressIsShownWhereverItIsPut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for format := range formats {
		before := lock(format)
		for range 60 {
			at := random.IntN(len(before))
			after := before[:at] + "git@hidden.example:x" + before[at:]
			if added, note := news(before, after); !strings.Contains(note+added, "git@hidden.example:x") && !strings.Contains(after[max(0, at-16):at], `"license": "`) {
				t.Errorf("%s: not shown in %q", format, after[max(0, at-60):min(len(after), at+60)])
			}
		}
	}
}

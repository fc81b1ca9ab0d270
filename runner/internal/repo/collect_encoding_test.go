package repo

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"seconder/internal/environ/need"
)

// Whatever an edit does to the ASCII of a file, it comes out as if it had been made on the bytes.
func TestAnEditKeepsTheBytesThatAreNotUTF8(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(5, 6))
	for range 500 {
		var lines []string
		for i := range 12 {
			word := make([]byte, 1+random.IntN(3))
			for j := range word {
				word[j] = byte(0x80 + random.IntN(0x80))
			}
			lines = append(lines, fmt.Sprintf("[%d]\n// %s\nkey%[1]d = %[3]s + old\n", i, word, word[1:]))
		}
		old := strings.Join(lines, "")
		i, j := random.IntN(11), random.IntN(11)
		switch lines[i] = strings.Replace(lines[i], "old", "new", 1); random.IntN(3) {
		case 0:
			lines = slices.Delete(lines, j, j+1)
		case 1:
			lines = slices.Insert(lines, j, "added\n")
		}
		want := strings.Join(lines, "")
		written, err := unicode.UTF8.NewDecoder().String(want)
		if got, ok := restoreBytes([]byte(old), []byte(written), true); err != nil || !ok || string(got) != want {
			t.Fatalf("in %q:\n got %q\nwant %q (%v)", old, got, want, err)
		}
	}
}

func TestReplacementCharactersThatWereMeantStay(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `printf 'caf\351\n' | tee gone >converted; echo a >text; commit`)
	w.build(`printf 'x \357\277\275\n' | tee new >>text; rm gone; printf 'caf\303\251\n' >converted`, "modified converted, deleted gone, added new, modified text")
	w.apply()
	w.sh(`printf 'caf\303\251\nx \357\277\275\na\nx \357\277\275\n' | cmp - <(cat converted new text)`)
}

func TestAFileInLFSKeepsItsBytesToo(t *testing.T) {
	t.Parallel()
	need.Program(t, "git-lfs")
	w := newWorld(t, `git lfs install >/dev/null; git lfs track '*.csv' >/dev/null; printf 'caf\351,1\n' >t.csv; commit`)
	w.build(`printf 'caf\357\277\275,2\n' >t.csv`, "modified t.csv")
	w.apply()
	w.sh(`printf 'caf\351,2\n' | cmp - t.csv`)
}

package repo

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"
)

// OpenCode's edit, write and patch tools decode a file as UTF-8, so they write this for each sequence of bytes that is not.
const replacement = "\uFFFD"

// repairEncodings puts those bytes back into the copies of the touched files, which are in dir under the given names.
func (c *collection) repairEncodings(ctx context.Context, names map[string]string, dir string) error {
	var damaged []string
	originals := listing{}
	for file, name := range names {
		if c.touched[file].mode.regular() && hasReplacement(filepath.Join(dir, name)) {
			damaged = append(damaged, file)
			originals.put(file, c.base[file])
		}
	}
	if len(damaged) == 0 {
		return nil
	}
	var deleted []string // A new file may be one of these, moved.
	for file, e := range c.base {
		if c.result[file].mode == 0 && c.touched[file].mode == 0 && c.files[file].stamp.size <= maxInMemory {
			originals[file], deleted = e, append(deleted, file)
		}
	}
	from := c.snapshot.tempName()
	defer os.RemoveAll(from)
	if err := c.snapshot.export(ctx, originals, c.base.named(".gitattributes"), from); err != nil {
		return err
	}
	for _, file := range damaged {
		sources, existed := deleted, c.base[file].mode != 0
		if existed {
			sources = []string{file}
		}
		text, err := os.ReadFile(filepath.Join(dir, names[file]))
		var old []byte
		for _, source := range sources {
			if originals[source].mode.regular() {
				data, readErr := os.ReadFile(filepath.Join(from, source))
				if c.files[source].form == formLFSContent { // Git has only its LFS pointer.
					data, _ = os.ReadFile(filepath.Join(c.snapshot.repo.Top, source))
				}
				old, err = append(old, data...), cmp.Or(err, readErr)
			}
		}
		if err != nil {
			return err
		}
		if text, ok := restoreBytes(old, text, existed); !ok {
			c.omit(file, "it is not UTF-8, and the edit replaced more of its bytes than can be put back")
			delete(names, file)
		} else if err := os.WriteFile(filepath.Join(dir, names[file]), text, 0); err != nil {
			return err
		}
	}
	return nil
}

// hasReplacement reports whether a file holds a replacement character before any invalid UTF-8.
func hasReplacement(file string) bool {
	in, err := os.Open(file)
	if err != nil {
		return false // Git will fail on it.
	}
	defer in.Close()
	for runes := bufio.NewReader(in); ; {
		if r, size, err := runes.ReadRune(); err != nil || r == utf8.RuneError {
			return size == len(replacement)
		}
	}
}

// decoded is a file as those tools see it.
type decoded struct {
	text   []byte
	places []int            // of each replacement character in text
	lost   [][]byte         // what each stands for
	byLine map[string][]int // for each line of text, the first replacement of every line like it
}

func decode(data []byte) decoded {
	d := decoded{byLine: map[string][]int{}}
	for line := range bytes.Lines(data) {
		start, first := len(d.text), len(d.lost)
		for len(line) > 0 {
			r, size := utf8.DecodeRune(line)
			if r == utf8.RuneError {
				for size < len(line) && !utf8.FullRune(line[:size+1]) {
					size++ // A sequence that was cut short becomes one character.
				}
				d.places, d.lost = append(d.places, len(d.text)), append(d.lost, line[:size])
			}
			d.text, line = utf8.AppendRune(d.text, r), line[size:]
		}
		if key := lineKey(d.text[start:]); len(d.lost) > first {
			d.byLine[key] = append(d.byLine[key], first)
		}
	}
	return d
}

func lineKey(line []byte) string { return string(bytes.TrimRight(line, "\r\n")) }

// restoreBytes gives each replacement character in text the bytes that it stands for in old: those of the
// same line or, in an edited line, of the place that looks most like it. It gives up if that takes too long.
func restoreBytes(old, text []byte, editedLinesToo bool) (restored []byte, ok bool) {
	if utf8.Valid(old) {
		return text, true
	}
	d := decode(old)
	all := make([]int, len(d.lost))
	for i := range all {
		all[i] = i
	}
	next, at, tries := 0, 0, 0
	for line := range bytes.Lines(text) {
		same := d.byLine[lineKey(line)]
		for i, piece := range bytes.Split(line, []byte(replacement)) {
			if i > 0 {
				candidates := same
				if same == nil && editedLinesToo {
					candidates = all
				}
				if i == 1 || same == nil {
					var tried int
					next, tried = d.closest(candidates, next, text, at)
					if tries += tried; tries > 100_000_000 {
						return nil, false
					}
				}
				if at += len(replacement); candidates == nil {
					restored = append(restored, replacement...)
				} else {
					restored, next = append(restored, d.lost[next]...), next+1
				}
			}
			restored, at = append(restored, piece...), at+len(piece)
		}
	}
	return restored, true
}

// closest returns the candidate that has the most text around it in common with a place in text. Of equals it takes the first from next on.
func (d decoded) closest(candidates []int, next int, text []byte, at int) (best, tried int) {
	const reach = 256
	start, _ := slices.BinarySearch(candidates, next)
	best = next
	for most := -1; tried < len(candidates) && most < 2*reach; tried++ {
		candidate := candidates[(start+tried)%len(candidates)]
		place, before, after := d.places[candidate], 0, 0
		for before < min(reach, at, place) && text[at-before-1] == d.text[place-before-1] {
			before++
		}
		for after < min(reach, len(text)-at, len(d.text)-place) && text[at+after] == d.text[place+after] {
			after++
		}
		if before+after > most {
			best, most = candidate, before+after
		}
	}
	return best, tried
}

package related

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
)

// A term is a key that the change has.
type term struct {
	kind    key
	spelled string
	isName  bool // of several words, or called; not a keyword or a comment's word
	places  place
	holders int // how many other files have it
	last    *file
}

// A place is where the change has a term.
type place int

const (
	onRemovedLine place = 1 << iota
	onAddedLine
	nearChange // a line of context, or the function that a hunk's header names
	inChangedFile
	inChangedPath

	onChangedLine = onRemovedLine | onAddedLine
)

const (
	maxDiffBytes = 32 << 10 // of one file
	scanAllBytes = 3 << 20  // after which only the files with one of the rarest names are scanned
	maxScanBytes = 4 << 20
	maxRareNames = 6
	maxSpelled   = 60
)

// terms are what other files are searched for.
type terms struct {
	byKey     map[key]*term
	searched  int      // files
	scanned   int      // bytes
	rareNames [][]byte // set once scanned passes scanAllBytes
}

func termsOf(anchors []anchor) *terms {
	all := &terms{byKey: map[key]*term{}}
	for _, a := range anchors {
		all.add(wordKey([]byte(a.stem())), []byte(a.stem()), inChangedPath)
		_, hunks, _ := strings.Cut(a.diff[:min(len(a.diff), maxDiffBytes)], "\n@@")
		for line := range bytes.Lines([]byte(hunks)) {
			at := nearChange
			switch line[0] {
			case '-':
				at = onRemovedLine
			case '+':
				at = onAddedLine
			case '\\': // No newline at end of file
				continue
			}
			if _, function, isHeader := bytes.Cut(line, []byte(" @@")); isHeader && at == nearChange {
				line = function
			}
			scan(line, func(k key, spelled []byte) {
				t := all.add(k, spelled, at)
				_, rest := cutWord(spelled)
				called := len(line) < 200 && bytes.Contains(line, []byte(t.spelled+"("))
				t.isName = t.isName || called || t.kind == identifier && len(rest) > 1
			})
		}
	}
	return all
}

func (all *terms) add(k key, spelled []byte, at place) *term {
	if all.byKey[k] == nil {
		all.byKey[k] = &term{kind: k % kinds, spelled: string(spelled[:min(len(spelled), maxSpelled+1)])}
	}
	all.byKey[k].places |= at
	return all.byKey[k]
}

// search notes the terms that a file holds.
func (all *terms) search(f *file, text []byte) {
	if all.scanned > scanAllBytes {
		if all.rareNames == nil {
			all.rareNames = all.rarest()
		}
		if all.scanned > maxScanBytes || !slices.ContainsFunc(all.rareNames, func(name []byte) bool { return bytes.Contains(text, name) }) {
			return
		}
	}
	all.searched, all.scanned = all.searched+1, all.scanned+len(text)
	scan(text, func(k key, _ []byte) {
		switch t := all.byKey[k]; {
		case t == nil || t.last == f:
		case f.changed:
			t.places |= inChangedFile
		default:
			t.last, t.holders, f.terms = f, t.holders+1, append(f.terms, t)
		}
	})
}

// rarest returns the change's names that the fewest files have held so far, the removed ones first.
func (all *terms) rarest() [][]byte {
	names := [][]byte{}
	cost := func(t *term) float64 {
		return float64(1+t.holders) / (1 + 20*oneIf(t.shows(leftover)) + 3*oneIf(t.places&onRemovedLine != 0))
	}
	for _, t := range slices.SortedFunc(maps.Values(all.byKey), func(a, b *term) int {
		return cmp.Or(cmp.Compare(cost(a), cost(b)), strings.Compare(a.spelled, b.spelled))
	}) {
		if t.kind == identifier && all.telling(t) && len(names) < maxRareNames {
			names = append(names, []byte(t.spelled))
		}
	}
	return names
}

// shows reports whether a file that holds t has evidence of this signal.
func (t *term) shows(s signal) bool {
	switch s {
	case leftover:
		return t.kind != word && t.places == onRemovedLine
	case changedNames:
		return t.kind == identifier && t.places&onChangedLine != 0
	case nearbyNames:
		return t.kind == identifier
	case changedWords:
		return t.kind == word && t.places&onChangedLine != 0
	}
	return t.places&inChangedPath != 0
}

// weigh counts a term for less the more files hold it, and sets each file's sum against the best one's.
func (all *terms) weigh(files []*file) {
	for s := leftover; s <= mentions; s++ {
		best := 0.0
		for _, f := range files {
			var sum float64
			var rarest evidence
			for _, t := range f.terms {
				if !t.shows(s) {
					continue
				}
				sum += 1 / float64(t.holders)
				if all.telling(t) {
					rarest.raise(math.Sqrt(float64(len(t.spelled)))/float64(t.holders)/float64(1+t.kind), t.spelled)
				}
			}
			// A long file holds many terms by chance.
			f.evidence[s] = evidence{sum / math.Cbrt(float64(f.size+200)/5000), rarest.subject}
			best = max(best, f.evidence[s].strength)
		}
		for _, f := range files {
			f.evidence[s].strength = math.Sqrt(f.evidence[s].strength / (best + 0.1))
		}
	}
	for _, f := range files {
		if t := all.byKey[wordKey([]byte(f.stem()))]; t != nil && t.places&onChangedLine != 0 {
			f.evidence[mentioned].strength = 1
			if all.telling(t) {
				f.evidence[mentioned].subject = t.spelled
			}
		}
	}
}

// telling reports whether a term is worth naming as a reason.
func (all *terms) telling(t *term) bool {
	return (t.isName || t.kind == word) && len(t.spelled) >= 3 && len(t.spelled) <= maxSpelled && t.holders <= max(2, all.searched/4)
}

package related

import (
	"bytes"
	"math"
	"strings"
)

// A term is a key that the change has.
type term struct {
	kind    key
	spelled string
	isName  bool // of several words, or called; not a keyword or a comment's word
	places  int
	holders int // how many other files have it
	last    *file
}

// The places of a term.
const (
	onRemovedLine = 1 << iota
	onAddedLine
	nearChange // a line of context, or the function that a hunk's header names
	inChangedFile
	inChangedPath
	inSiblingPath // that of a file beside one that comes or goes

	onChangedLine = onRemovedLine | onAddedLine
)

const maxDiffBytes, maxSpelled = 32 << 10, 60 // of one file, and of one term

// terms are what other files are searched for.
type terms map[key]*term

func termsOf(anchors, files []*file) terms {
	all := terms{}
	for _, a := range anchors {
		_, hunks, _ := strings.Cut(a.change.Diff[:min(len(a.change.Diff), maxDiffBytes)], "\n@@")
		for line := range bytes.Lines([]byte(hunks)) {
			all.addLine(line)
		}
		all.add(a.stem, []byte(strings.Join(a.words, "")), inChangedPath)
		for _, f := range files {
			if f.dir == a.dir && a.change.Status != "modified" {
				all.add(f.stem, nil, inSiblingPath)
			}
		}
	}
	return all
}

// addLine adds the terms of a diff's line.
func (all terms) addLine(line []byte) {
	at := nearChange
	switch _, function, isHeader := bytes.Cut(line, []byte(" @@")); {
	case line[0] == '-':
		at = onRemovedLine
	case line[0] == '+':
		at = onAddedLine
	case isHeader || line[0] == '\\': // or git's "No newline at end of file"
		line = function
	}
	scan(line, func(k key, spelled []byte) {
		t := all.add(k, spelled, at)
		t.isName = t.isName || len(line) < 200 && bytes.Contains(line, []byte(t.spelled+"("))
		if _, rest := cutWord(spelled); t.kind == identifier {
			t.isName = t.isName || len(rest) > 1
			scanWords(spelled, func(k key, spelled []byte) { all.add(k, spelled, at) })
		}
	})
}

func (all terms) add(k key, spelled []byte, at int) *term {
	if all[k] == nil {
		all[k] = &term{kind: k % kinds, spelled: string(spelled[:min(len(spelled), maxSpelled+1)])}
	}
	all[k].places |= at
	return all[k]
}

// search notes the terms that a file holds.
func (all terms) search(f *file, text []byte) {
	var recent [1 << 12]key // Most keys repeat, and need no second look.
	note := func(k key, _ []byte) {
		switch t := all[k]; {
		case t == nil || t.last == f:
		case f.change != nil:
			t.places |= inChangedFile
		default:
			t.last, t.holders, f.terms = f, t.holders+1, append(f.terms, t)
		}
	}
	scan(text, func(k key, spelled []byte) {
		if slot := &recent[k/kinds%key(len(recent))]; *slot != k {
			*slot = k
			if note(k, spelled); k%kinds == identifier {
				scanWords(spelled, note)
			}
		}
	})
}

// weighTerms counts a term for less the more files hold it, and the longer the file is.
func weighTerms(files []*file) {
	common := max(2, min(len(files)/4, 200)) // What more files hold is no reason to name one.
	for _, f := range files {
		var rarest [signals]evidence
		length := math.Cbrt(float64(f.size+200) / 5000)
		for _, t := range f.terms {
			for s, shown := range [signals]bool{
				leftover:     t.kind != word && t.places == onRemovedLine,
				sameEdit:     t.kind == pair && t.places&onChangedLine == onRemovedLine,
				changedNames: t.kind == identifier && t.places&onChangedLine != 0,
				nearbyNames:  t.kind == identifier && t.places&(onChangedLine|nearChange) != 0,
				changedWords: t.kind == word && t.places&onChangedLine != 0,
				mentions:     t.places&inChangedPath != 0,
				siblings:     t.places&inSiblingPath != 0,
			} {
				f.evidence[s].strength += oneIf(shown) / float64(t.holders) / length
				if shown && t.reason() != "" && t.holders <= common {
					rarest[s].raise(math.Sqrt(float64(len(t.spelled)))/float64(t.holders)/float64(1+t.kind), t.spelled)
					f.evidence[s].subject = rarest[s].subject
				}
			}
		}
	}
}

// reason returns the term as it is spelled, or "" if it would tell a reader nothing.
func (t *term) reason() string {
	if (t.isName || t.kind == word) && len(t.spelled) >= 3 && len(t.spelled) <= maxSpelled {
		return t.spelled
	}
	return ""
}

package related

import (
	"math"
	"path"
	"slices"
	"strings"
)

// A name is what a path tells of a file.
type name struct {
	path, dir string
	words     []string // of the file's name in lower case, without "test"
	stem      key      // of those words together
	role      role
	index     bool // it stands for its folder, as index.js does
}

type role int

const (
	code role = iota
	test
	prose // also data, settings and pictures
	roles
)

const (
	proseTypes = " . .md .mdx .rst .txt .adoc .json .yml .yaml .toml .lock .cfg .ini .xml .html .svg .csv .mod .sum .snap .map .png .jpg .gif .pdf "
	indexNames = "  index init mod lib main "
)

func nameOf(file string) name {
	ext := path.Ext(file)
	n := name{path: file, dir: path.Dir(file), words: wordsOf(strings.TrimSuffix(path.Base(file), ext))}
	if strings.Contains(proseTypes, " ."+strings.TrimPrefix(ext, ".")+" ") {
		n.role = prose
	} else if slices.ContainsFunc(n.words, isTestWord) || slices.ContainsFunc(wordsOf(n.dir), isTestWord) {
		n.role = test
	}
	n.words = slices.DeleteFunc(n.words, isTestWord)
	if strings.Contains(indexNames, " "+strings.Join(n.words, "")+" ") {
		n.words = wordsOf(path.Base(n.dir))
	}
	n.stem = wordKey([]byte(strings.Join(n.words, "")))
	n.index = n.stem == wordKey([]byte(path.Base(n.dir)))
	return n
}

func isTestWord(word string) bool { return strings.Contains(" test tests spec specs ", " "+word+" ") }

func wordsOf(text string) (words []string) {
	for word, rest := cutWord([]byte(text)); len(word) > 0; word, rest = cutWord(rest) {
		words = append(words, strings.ToLower(string(word)))
	}
	return words
}

// weighNames compares each file's path with the changed files' paths and lines.
func weighNames(files, anchors []*file, terms terms) {
	inFolder, withWord, changed := map[string]float64{}, map[string]float64{}, [roles]bool{}
	for _, f := range files {
		inFolder[f.dir]++
		for _, word := range f.words {
			withWord[word]++
		}
	}
	for _, a := range anchors {
		changed[a.role] = true
		parent, needsListing := path.Dir(a.dir), a.change.Status != "modified"
		for _, f := range files {
			shared := 0.0
			for _, word := range f.words {
				shared += oneIf(slices.Contains(a.words, word))
			}
			f.evidence[likeName].raise(shared/float64(max(1, len(f.words), len(a.words))), a.path)
			if f.dir == a.dir {
				f.evidence[sameFolder].raise(1/math.Sqrt(inFolder[f.dir]+1), a.path)
			}
			f.evidence[folderIndex].raise(oneIf(needsListing && f.index && (f.dir == a.dir || f.dir == parent)), a.path)
		}
	}
	for _, f := range files {
		if f.role != prose && !changed[f.role] { // The more files changed without a test, the less likely one is due.
			f.evidence[missingRole].strength = 1 / max(1, oneIf(f.role == test)*float64(len(anchors)))
		}
		for _, word := range f.words {
			if t := terms[wordKey([]byte(word))]; t != nil && t.places&onChangedLine != 0 {
				f.evidence[mentioned].strength += 1 / math.Sqrt(withWord[word]) / float64(len(f.words))
				f.evidence[mentioned].subject = t.reason()
			}
		}
	}
}

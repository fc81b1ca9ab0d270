package related

import (
	"math"
	"path"
	"slices"
	"strings"
)

// A name is what a path tells of a file.
type name struct {
	path, dir   string
	words       []string // of the file's name in lower case, without "test"
	test, prose bool
}

const proseTypes = " . .md .mdx .rst .txt .adoc .json .yml .yaml .toml .lock .cfg .ini .xml .html .svg .csv .mod .sum .snap .map "

func nameOf(file string) name {
	ext := path.Ext(file)
	n := name{path: file, dir: path.Dir(file), prose: strings.Contains(proseTypes, " ."+strings.TrimPrefix(ext, ".")+" ")}
	all := wordsOf(strings.TrimSuffix(path.Base(file), ext))
	n.test = slices.ContainsFunc(all, isTestWord) || slices.ContainsFunc(wordsOf(n.dir), isTestWord)
	n.words = slices.DeleteFunc(all, isTestWord)
	if stem := n.stem(); stem == "" || stem == "index" || stem == "init" || stem == "mod" {
		n.words = wordsOf(path.Base(n.dir)) // Such a file is known by its folder.
	}
	return n
}

func (n name) stem() string { return strings.Join(n.words, "") }

func isTestWord(word string) bool {
	return word == "test" || word == "tests" || word == "spec" || word == "specs"
}

func wordsOf(text string) (words []string) {
	for word, rest := cutWord([]byte(text)); len(word) > 0; word, rest = cutWord(rest) {
		words = append(words, strings.ToLower(string(word)))
	}
	return words
}

func weighNames(files []*file, anchors []anchor) {
	inFolder := map[string]float64{}
	for _, f := range files {
		inFolder[f.dir]++
	}
	hasTest := slices.ContainsFunc(anchors, func(a anchor) bool { return a.test })
	hasCode := slices.ContainsFunc(anchors, func(a anchor) bool { return !a.test })
	for _, f := range files {
		f.evidence[missingTest].strength = oneIf(f.test && !hasTest)
		f.evidence[missingCode].strength = oneIf(!f.test && !hasCode)
		f.evidence[isProse].strength = oneIf(f.prose)
		for _, a := range anchors {
			shared := 0.0
			for _, word := range f.words {
				shared += oneIf(slices.Contains(a.words, word))
			}
			f.evidence[likeName].raise(shared/float64(max(1, len(f.words), len(a.words))), a.path)
			if f.dir == a.dir {
				f.evidence[sameFolder].raise(1/math.Sqrt(inFolder[f.dir]+1), a.path)
			}
		}
	}
}

// weighHistory counts a commit for less the older it is, and the more files it has.
func weighHistory(files []*file, anchors []anchor, commits [][]string) {
	commits = slices.DeleteFunc(commits, func(paths []string) bool { return len(paths) > 100 })
	weight := func(age int) float64 { return 1 / (1 + float64(age)/60) / math.Sqrt(float64(len(commits[age]))) }
	byPath := map[string]*file{}
	for _, f := range files {
		byPath[f.path] = f
	}
	for _, a := range anchors {
		total, shared, times := 0.3, map[*file]float64{}, map[*file]int{} // With few commits, a share says little.
		for age, paths := range commits {
			if !slices.Contains(paths, a.oldPath) {
				continue
			}
			total += weight(age)
			for _, p := range paths {
				shared[byPath[p]] += weight(age)
				times[byPath[p]]++
			}
		}
		delete(shared, nil)
		for f, sum := range shared {
			e := &f.evidence[together]
			if e.strength += sum / total / float64(len(anchors)); e.subject == "" && times[f] > 1 {
				e.subject = a.path
			}
		}
	}
	for age, paths := range commits {
		for _, p := range paths {
			if f := byPath[p]; f != nil {
				f.evidence[busy].strength += weight(age)
			}
		}
	}
	for _, f := range files {
		f.evidence[together].strength = math.Log1p(50 * f.evidence[together].strength)
		f.evidence[busy].strength = math.Log1p(10 * f.evidence[busy].strength)
	}
}

package steps

import (
	"maps"
	"math"
	"strings"
	"unicode"

	"seconder/artifacts"
)

// sameFault reports whether two findings describe one fault: at one place, and in like words.
// When in doubt it says no, since a finding that is shown twice does less harm than one that is lost.
func sameFault(a, b artifacts.Finding) bool {
	if isRunners(a) || isRunners(b) {
		return a.Model == b.Model && a.Path == b.Path && a.Quote == b.Quote
	}
	const nearby = 3 // lines
	if a.Path != b.Path || a.Line > 0 && b.Line > 0 && max(a.Line-b.Line, b.Line-a.Line) > nearby+strings.Count(a.Quote+b.Quote, "\n") {
		return false
	}
	if strings.EqualFold(strings.TrimSpace(a.Title), strings.TrimSpace(b.Title)) {
		return true
	}
	// Any two faults on one line share that line's names, so those say nothing.
	code := stems(a.Quote + " " + b.Quote + " " + a.Path)
	words := func(f artifacts.Finding) (title, all map[string]bool) {
		return without(stems(f.Title), code), without(stems(f.Title+" "+f.Evidence+" "+f.Recommendation), code)
	}
	titleA, allA := words(a)
	titleB, allB := words(b)
	inTitles, titles := overlap(titleA, titleB)
	inAll, all := overlap(allA, allB)
	return inTitles >= 2 && (titles >= 0.5 || all >= 0.35) || inTitles == 1 && inAll >= 4 && all >= 0.4 && a.Evidence != b.Evidence
}

// filler is the words that findings have whatever they are about.
const filler = " the and for are was not but with that this when then from into than its has have does can may will would should could any all one " +
	"missing check checks checked error wrong incorrect bug fail fails issue possible potential handle handled handling value function code line call " +
	"calls called use used uses add instead without never before after "

// stems returns the first letters of the words of a text, which is enough to match "divides" with "division".
func stems(text string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) }) {
		if letters := []rune(word); len(letters) >= 3 && !strings.Contains(filler, " "+word+" ") {
			set[string(letters[:min(len(letters), 4)])] = true
		}
	}
	return set
}

func without(set, unwanted map[string]bool) map[string]bool {
	maps.DeleteFunc(set, func(stem string, _ bool) bool { return unwanted[stem] })
	return set
}

// overlap returns how many stems two sets share, and their cosine: 1 for equal sets, 0 for disjoint ones.
func overlap(a, b map[string]bool) (shared int, cosine float64) {
	for stem := range a {
		if b[stem] {
			shared++
		}
	}
	return shared, float64(shared) / math.Sqrt(float64(max(1, len(a)*len(b))))
}

package related

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// The signals are the kinds of evidence for a file, in the order of how much they tell an inspector.
const (
	leftover = iota
	changedNames
	sameEdit
	together
	folderIndex
	nearbyNames
	likeName
	mentions
	mentioned
	changedWords
	sameFolder
	siblings    // it names the files beside one that comes or goes, as a list of modules does
	busy        // it has changed much of late
	missingRole // it is a test and the change has none, or code and the change has none
	signals
)

// The weights are a logistic fit that predicts a source file left out of a real commit.
var signalTable = [signals]struct {
	weight   float64
	relative bool // its strength has no bound, and counts against the strongest file's
	why      string
}{
	leftover:     {1.6, true, "still has %q, which the change removed"},
	changedNames: {0.3, true, "uses %q, which is on a changed line"},
	sameEdit:     {0.7, true, "has %q, which the change rewrote elsewhere"},
	together:     {2.8, true, "has changed together with %q before"},
	folderIndex:  {2.6, false, "stands for a folder in which %q comes or goes"},
	nearbyNames:  {3.2, true, "uses %q, as does the code at the change"},
	likeName:     {1.2, false, "is named like %q"},
	mentions:     {0.7, true, "mentions %q"},
	mentioned:    {1.4, false, "a changed line mentions %q"},
	changedWords: {1.7, true, "shares the word %q with a changed line"},
	sameFolder:   {1.5, false, "is in the folder of %q"},
	siblings:     {3.4, true, ""},
	busy:         {1.4, true, ""},
	missingRole:  {1.1, false, ""},
}

// evidence is how strong a signal is, and the name or path that shows it, if one is worth telling.
type evidence struct {
	strength float64
	subject  string
}

func (e *evidence) raise(strength float64, subject string) {
	if strength > e.strength {
		*e = evidence{strength, subject}
	}
}

// sortByScore sets a file half against the strongest source file, and half against
// the strongest of its role: the likeliest test stands out even where code outweighs it.
func sortByScore(files []*file) {
	var best [signals][roles]float64
	for _, f := range files {
		for s, e := range f.evidence {
			best[s][f.role] = max(best[s][f.role], e.strength)
		}
	}
	for _, f := range files {
		f.score = -4 * oneIf(f.role == prose) // Prose shares words and commits with everything.
		for s, e := range f.evidence {
			if signalTable[s].relative {
				e.strength = math.Sqrt(e.strength / (0.1 + (max(best[s][code], best[s][test])+best[s][f.role])/2))
			}
			f.score += signalTable[s].weight * e.strength
		}
	}
	slices.SortFunc(files, func(a, b *file) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.path, b.path)) })
}

// why words the evidence that tells an inspector most, or returns "" if there is none to tell.
func (f *file) why() string {
	if named := f.evidence[likeName]; f.role == test && named.strength == 1 && nameOf(named.subject).role == code && f.evidence[leftover].subject == "" {
		return fmt.Sprintf("is a test named after %q", named.subject)
	}
	for s, e := range f.evidence {
		if e.subject != "" && signalTable[s].why != "" {
			return fmt.Sprintf(signalTable[s].why, e.subject)
		}
	}
	return ""
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

package related

import (
	"cmp"
	"fmt"
	"slices"
)

// A signal is one kind of evidence for a file.
type signal int

const (
	leftover     signal = iota // it holds what the change removed from the changed files
	changedNames               // it holds rare names of the changed lines
	nearbyNames                // or of the lines around them
	changedWords               // or their words, which a name that is still missing shares
	mentions                   // it names a changed file
	mentioned                  // a changed line names it
	together                   // it has changed with the changed files
	busy                       // it has changed much of late
	likeName
	sameFolder
	missingTest // it is a test, and the change has none
	missingCode // it is code, and the change has only tests
	isProse
	signals
)

// The weights are a logistic fit that predicts a file left out of a real commit.
var signalTable = [signals]struct {
	weight float64
	why    string
}{
	leftover:     {1.2, "still has %q, which the change removed"},
	changedNames: {1.2, "uses %q, which is on a changed line"},
	nearbyNames:  {2.7, "uses %q, as does the code at the change"},
	changedWords: {1.7, "shares the word %q with a changed line"},
	mentions:     {0.6, "mentions %q"},
	mentioned:    {0.9, "a changed line mentions %q"},
	together:     {1.0, "has changed together with %q before"},
	busy:         {0.4, ""},
	likeName:     {1.1, "is named like %q"},
	sameFolder:   {2.1, "is in the folder of %q"},
	missingTest:  {1.4, ""},
	missingCode:  {1.8, ""},
	isProse:      {-3.0, ""},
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

func sortByScore(files []*file) {
	for _, f := range files {
		f.score = 0
		for s, e := range f.evidence {
			f.score += signalTable[s].weight * e.strength
		}
	}
	slices.SortFunc(files, func(a, b *file) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.path, b.path)) })
}

// why words the evidence that tells an inspector most, or returns "" if there is none to tell.
func (f *file) why() string {
	if named := f.evidence[likeName]; f.test && named.strength == 1 && !nameOf(named.subject).test && f.evidence[leftover].subject == "" {
		return fmt.Sprintf("is a test named after %q", named.subject)
	}
	for _, s := range []signal{leftover, changedNames, together, nearbyNames, mentioned, likeName, mentions, changedWords, sameFolder} {
		if subject := f.evidence[s].subject; subject != "" {
			return fmt.Sprintf(signalTable[s].why, subject)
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

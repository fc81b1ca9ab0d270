package steps

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/rogpeppe/go-internal/diff"

	"seconder/artifacts"
	"seconder/runner/internal/prompt"
)

// Shown is what a round has shown its conversations, all of which gave a verdict. The next round need only send what differs from it.
type Shown struct {
	Terms      string // the base, the focus, the rules and the conversations; under other terms, all is sent again
	Tree, Plan string
	Files      map[string]ShownFile // by path
}

// ShownFile is one file of a change as it was shown.
type ShownFile struct{ Line, Diff string }

const shownFile = "shown.gob"

// ReadShown returns what the round in this folder has shown, or nil if the next has to send everything.
func ReadShown(round artifacts.Folder) *Shown {
	var shown Shown
	if data, err := os.ReadFile(round.Path(shownFile)); err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&shown) != nil {
		return nil
	}
	return &shown
}

func (s Shown) save(round artifacts.Folder) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(s); err != nil {
		return err
	}
	return round.Write(shownFile, data.Bytes())
}

func shownOf(subject Subject, brief Brief, questions []question) Shown {
	shown := Shown{Terms: fmt.Sprintf("%s %q", subject.Base, brief.Focus), Tree: subject.Tree, Plan: subject.Plan.Text(), Files: map[string]ShownFile{}}
	for _, rules := range brief.Rules {
		shown.Terms += "\n" + rules.Path
	}
	for _, q := range questions {
		shown.Terms += "\n" + q.topic()
	}
	for _, change := range subject.Changes {
		shown.Files[change.Path] = ShownFile{describeChange(change), change.Diff}
	}
	return shown
}

// narrow returns the questions that a later round must put, each with an update for its conversation. A conversation is
// left alone if nothing that it read has changed, and the user has nothing to say about its findings.
func (in inquiry) narrow(brief Brief, room int) []question {
	questions, earlier, now := in.questions, brief.Shown, in.shown
	if earlier == nil || earlier.Terms != now.Terms {
		return questions
	}
	changes := now.since(*earlier)
	update := prompt.Update{Plan: textSince(earlier.Plan, now.Plan)}
	for _, path := range slices.Sorted(maps.Keys(changes)) {
		update.Changes += changes[path]
	}
	if len(update.Plan)+len(update.Changes) > room/2 {
		return questions
	}
	// A plan is read against the whole repository.
	everyone := update.Plan != "" || len(now.Files) == 0 && earlier.Tree != now.Tree

	concerned := passesWith(changes, in.passes)
	asked := slices.DeleteFunc(slices.Clone(questions), func(q question) bool {
		return !everyone && !concerned[q.pass] && !slices.ContainsFunc(q.review.Earlier, brief.concerns)
	})
	if len(asked) == 0 {
		asked = questions // The user's reply is about the whole.
	}
	for i := range asked {
		asked[i].update = &update
	}
	return asked
}

// since describes, by path, how each file differs from what was shown of it before.
func (s Shown) since(earlier Shown) map[string]string {
	changes := map[string]string{}
	for path, file := range s.Files {
		if old := earlier.Files[path]; old != file {
			if hunks, ok := interdiff(old.Diff, file.Diff); ok && old.Line == file.Line && len(hunks) < len(file.Diff) {
				changes[path] = fmt.Sprintf("%q, against what you saw:\n%s", path, hunks)
			} else {
				changes[path] = fmt.Sprintf("%s, against the base:\n%s", file.Line, file.Diff)
			}
		}
	}
	for path := range earlier.Files {
		if _, still := s.Files[path]; !still {
			changes[path] = fmt.Sprintf("%q is as in the base again.\n", path)
		}
	}
	return changes
}

// textSince returns the lines in which two texts differ, as a unified diff.
func textSince(earlier, now string) string {
	_, hunks, _ := strings.Cut(string(diff.Diff("a", []byte(earlier), "b", []byte(now))), "+++ b\n")
	return hunks
}

// passesWith returns the passes that hold the changed files. Of a file that runs over several, those count that hold a changed line.
func passesWith(changes map[string]string, passes []*pass) map[*pass]bool {
	concerned := map[*pass]bool{}
	for path, change := range changes {
		holders := slices.DeleteFunc(slices.Clone(passes), func(p *pass) bool { return !slices.Contains(p.paths, path) })
		if len(holders) > 1 {
			if narrowed := slices.DeleteFunc(slices.Clone(holders), func(p *pass) bool { return !p.holdsLineOf(path, change) }); len(narrowed) > 0 {
				holders = narrowed
			}
		} else if len(holders) == 0 {
			holders = passes[:1]
		}
		for _, p := range holders {
			concerned[p] = true
		}
	}
	return concerned
}

func (p *pass) holdsLineOf(path, hunks string) bool {
	piece := p.diffs[slices.Index(p.paths, path)]
	for line := range strings.Lines(hunks) {
		if (line[0] == '+' || line[0] == '-') && strings.TrimSpace(line[1:]) != "" && strings.Contains(piece, line[1:]) {
			return true
		}
	}
	return false
}

// concerns reports whether the user's reply may be about a finding: it names that one, or names none and that one bars approval.
func (b Brief) concerns(f artifacts.Finding) bool {
	words := strings.FieldsFunc(strings.ToUpper(b.Message), func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) })
	named := func(f artifacts.Finding) bool { return slices.Contains(words, f.ID) }
	return named(f) || f.Bars(b.FailOn) && !slices.ContainsFunc(b.Findings, named)
}

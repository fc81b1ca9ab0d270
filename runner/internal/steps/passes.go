package steps

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"seconder/artifacts"
	"seconder/runner/internal/repo"
)

// pass is as much of a change as one prompt holds.
type pass struct {
	number int
	paths  []string
	lines  []string // one for each path, for the model
	diffs  []string
	wider  []string // for each diff, one that shows its functions whole, or ""
	size   int
}

// maxNamed is how many files without a diff are listed. A vendored folder must not take passes by its names alone.
const maxNamed = 200

// splitChange packs the changes, in order, into at most limit passes of room
// bytes. A file too long for one pass runs over several. One that does not fit
// whole into those that are left is in none.
func splitChange(changes []repo.Change, room, limit int) []*pass {
	passes := []*pass{{number: 1}}
	named := 0
	for _, change := range changes {
		if change.Kind != repo.Text {
			if named++; named > maxNamed {
				continue
			}
		}
		line := describeChange(change)
		const partNote = len(", part 1000 of 1000\n")
		overhead := len(line) + partNote
		pieces := cut(change.Diff, max(room-overhead, utf8.UTFMax))
		fits := func(piece string) bool { return passes[len(passes)-1].size+overhead+len(piece) <= room }
		needed := len(pieces)
		if fits(pieces[0]) {
			needed--
		}
		if len(passes)+needed > limit || overhead+len(pieces[0]) > room {
			continue
		}
		for i, piece := range pieces {
			if i > 0 || !fits(piece) {
				passes = append(passes, &pass{number: len(passes) + 1})
			}
			p, note := passes[len(passes)-1], ""
			if len(pieces) > 1 {
				note = fmt.Sprintf(", part %d of %d", i+1, len(pieces))
			}
			p.paths, p.lines, p.diffs = append(p.paths, change.Path), append(p.lines, line+note), append(p.diffs, piece)
			if p.wider = append(p.wider, ""); len(pieces) == 1 {
				p.wider[len(p.wider)-1] = change.Wide
			}
			p.size += overhead + len(piece)
		}
	}
	for _, p := range passes {
		p.widen(room)
	}
	if last := passes[len(passes)-1]; named > maxNamed {
		last.lines = append(last.lines, fmt.Sprintf("and %d more files whose contents are not sent", named-maxNamed))
	}
	return passes
}

// widen shows changed functions whole, in the room that the changed lines have left. So it never costs a pass.
func (p *pass) widen(room int) {
	for i, wide := range p.wider {
		if more := len(wide) - len(p.diffs[i]); more > 0 && p.size+more <= room {
			p.diffs[i], p.size = wide, p.size+more
		}
	}
}

// cut divides text into pieces of at most size bytes, at a line's end where it can.
func cut(text string, size int) []string {
	var pieces []string
	for len(text) > size {
		end := strings.LastIndexByte(text[:size], '\n') + 1
		if end == 0 {
			for end = size; end > size-utf8.UTFMax+1 && !utf8.RuneStart(text[end]); {
				end--
			}
		}
		pieces, text = append(pieces, text[:end]), text[end:]
	}
	return append(pieces, text)
}

func describeChange(change repo.Change) string {
	line := fmt.Sprintf("%s %q", change.Status, change.Path)
	if change.OldPath != "" && change.OldPath != change.Path {
		line += fmt.Sprintf(" from %q", change.OldPath)
	}
	if change.Kind != repo.Text {
		line += fmt.Sprintf(" (%s: contents not sent)", change.Kind)
	}
	return line
}

// measureCoverage counts a file as shown if it was in some pass, and every pass that held it got an answer.
func measureCoverage(changes []repo.Change, passes []*pass, answered func(*pass) bool) *artifacts.Coverage {
	if len(changes) == 0 {
		return nil
	}
	shown := map[string]bool{}
	for _, p := range passes {
		ok := answered(p)
		for _, path := range p.paths {
			soFar, seen := shown[path]
			shown[path] = ok && (soFar || !seen)
		}
	}
	coverage := &artifacts.Coverage{Changed: len(changes), Missing: []string{}}
	for _, change := range changes {
		switch {
		case change.Kind.Named():
			coverage.Named = append(coverage.Named, change.Path)
		case change.Kind == repo.Text && shown[change.Path]:
			if coverage.Shown++; change.Condensed {
				coverage.Condensed = append(coverage.Condensed, change.Path)
			}
		default:
			coverage.Missing = append(coverage.Missing, change.Path)
		}
	}
	return coverage
}

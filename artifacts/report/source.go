package report

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// source is a file of a diff, or a plan: lines beside which findings can stand.
type source struct {
	path           string
	inPlan         bool
	lines          []sourceLine
	added, removed int
}

type sourceLine struct {
	class  string // "add", "del", "meta", or "" for a line that is just there
	number int    // in the file as it is now; 0 if it is not in it
	text   string
}

func planSource(plan string) source {
	s := source{inPlan: true}
	for line := range strings.Lines(plan) {
		s.lines = append(s.lines, sourceLine{"", len(s.lines) + 1, strings.TrimRight(line, "\r\n")})
	}
	return s
}

// ReadDiff returns as many files of a diff as a page can hold, each whole, and counts the others.
func ReadDiff(diff io.Reader) (text string, leftOut int) {
	const markupPerLine = 32
	var kept, file []byte
	room, cost := 12<<20, 0
	endFile := func() {
		if cost <= room {
			kept, room = append(kept, file...), room-cost
		} else {
			leftOut++
		}
		file, cost = file[:0], 0
	}
	for lines, midLine := bufio.NewReader(diff), false; ; {
		line, err := lines.ReadSlice('\n')
		if !midLine && bytes.HasPrefix(line, []byte("diff --git ")) {
			endFile()
		}
		cost += len(line) + markupPerLine
		if cost <= room {
			file = append(file, line...)
		}
		midLine = errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !midLine {
			endFile()
			return string(kept), leftOut
		}
	}
}

// diffSources reads what git diff prints. Every line of a hunk starts with a
// sign, so a file's content cannot pass for a header.
func diffSources(diff string) []source {
	var (
		sources        []source
		number         int
		inHunk, binary bool
	)
	for line := range strings.Lines(diff) {
		line = strings.TrimRight(line, "\r\n")
		if names, ok := strings.CutPrefix(line, "diff --git "); ok {
			// The two names are equally long, unless a rename follows and corrects this.
			name := strings.TrimSpace(names[len(names)/2:])
			sources = append(sources, source{path: strings.TrimPrefix(unquote(name), "b/")})
			inHunk, binary = false, false
			continue
		}
		if len(sources) == 0 || binary {
			continue
		}
		s := &sources[len(sources)-1]
		switch {
		case strings.HasPrefix(line, "@@ "):
			inHunk = true
			_, _ = fmt.Sscanf(line[strings.IndexByte(line, '+')+1:], "%d", &number) // the 7 of "@@ -5,3 +7,4 @@"
			s.lines = append(s.lines, sourceLine{"meta", 0, line})
		case inHunk:
			number = s.content(line, number)
		case line == "GIT binary patch":
			binary = true
			s.lines = append(s.lines, sourceLine{"meta", 0, "binary file"})
		default:
			s.header(line)
		}
	}
	return sources
}

// content adds a line of a hunk, and returns the number of the next.
func (s *source) content(line string, number int) int {
	sign, text := line[:min(1, len(line))], line[min(1, len(line)):]
	switch sign {
	case "+":
		s.added++
		s.lines = append(s.lines, sourceLine{"add", number, text})
		return number + 1
	case " ", "":
		s.lines = append(s.lines, sourceLine{"", number, text})
		return number + 1
	case "-":
		s.removed++
		s.lines = append(s.lines, sourceLine{"del", 0, text})
	default:
		s.lines = append(s.lines, sourceLine{"meta", 0, line})
	}
	return number
}

func (s *source) header(line string) {
	switch word, rest, _ := strings.Cut(line, " "); {
	case (word == "rename" || word == "copy") && strings.HasPrefix(rest, "to "):
		s.path = unquote(strings.TrimPrefix(rest, "to "))
	case word != "index" && word != "---" && word != "+++":
		s.lines = append(s.lines, sourceLine{"meta", 0, line})
	}
}

// unquote undoes the C quoting that git gives to an odd name.
func unquote(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

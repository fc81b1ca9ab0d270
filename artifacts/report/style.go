package report

import (
	"io"
	"os"
	"strings"

	"github.com/clipperhouse/displaywidth"
	"github.com/fatih/color"
	"golang.org/x/term"

	"seconder/internal/environ"
)

// Style says how text may be laid out. The zero Style suits a pipe.
type Style struct {
	Color bool
	Width int // in columns; 0 leaves lines as long as they are
}

// StyleFor returns the Style for w, honouring NO_COLOR and TERM=dumb.
func StyleFor(w io.Writer, env environ.Vars) Style {
	file, ok := w.(*os.File)
	if !ok || env.Get("TERM") == "dumb" {
		return Style{}
	}
	columns, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return Style{}
	}
	if columns == 0 { // a terminal whose size nobody has set
		columns = 80
	}
	return Style{Color: env.Get("NO_COLOR") == "", Width: columns}
}

// tone is what a piece of a view means to the reader: a colour in a terminal, a class in a page.
type tone string

const (
	normal tone = ""
	good   tone = "good"
	warn   tone = "warn"
	bad    tone = "bad"
	note   tone = "note"
	strong tone = "strong"
	faint  tone = "faint"
)

// toned is a text with its tone.
type toned struct {
	text string
	tone tone
}

func (s Style) paint(t tone, text string) string {
	if !s.Color || t == normal || text == "" {
		return text
	}
	paint := color.New(map[tone][]color.Attribute{
		good: {color.Bold, color.FgGreen}, warn: {color.Bold, color.FgYellow}, bad: {color.Bold, color.FgRed},
		note: {color.FgCyan}, strong: {color.Bold}, faint: {color.Faint},
	}[t]...)
	paint.EnableColor() // whatever the library made of the process's own stdout
	// A colour in front of a CI command would hide it from defuse, but not from a log that drops colours.
	return paint.Sprint(defuse(text))
}

// columns is the room that text takes in a terminal.
func columns(text string) int { return displaywidth.String(text) }

// clip cuts line to room columns, and marks the cut.
func clip(line string, room int) string { return displaywidth.TruncateString(line, room, "…") }

// wrap breaks line at spaces into pieces of at most room columns. A longer word
// stays whole, so that a path can still be copied.
func wrap(line string, room int) []string {
	var pieces []string
	for {
		end := len(displaywidth.TruncateString(line, room, ""))
		if end == len(line) {
			return append(pieces, line)
		}
		end = strings.LastIndexByte(line[:end+1], ' ')
		if end <= 0 {
			if end = 1 + strings.IndexByte(line[1:], ' '); end == 0 {
				return append(pieces, line)
			}
		}
		pieces = append(pieces, line[:end])
		line = line[end+1:]
	}
}

// pad fills text with spaces to room columns.
func pad(text string, room int) string {
	return text + strings.Repeat(" ", max(0, room-columns(text)))
}

package report

import (
	"cmp"
	"strings"

	"seconder/artifacts"
)

const (
	proseWidth  = 100 // longer lines are hard to read, however wide the terminal
	listedItems = 40
	indent      = "  "
)

// layout arranges text for a terminal or a log. Only the view's own headings
// start in the first column, so no text from a model can pass for one.
type layout struct {
	Style
	out strings.Builder
}

func textView(run Run, style Style) string {
	r, s := run.Record, layout{Style: style}
	head := outcomeOf(r.Headline())
	s.hang(head.tone, head.text+"  ", strong, oneLine(title(r)))
	if why := trouble(r); why != "" {
		s.out.WriteByte('\n')
		s.prose(indent, normal, why)
	}
	for _, a := range statementsOf(r) {
		s.heading(strong, a.label, "")
		s.prose(indent, normal, a.text)
	}
	all := findingsOf(r)
	s.findings(all)
	for _, list := range listingsOf(r, all) {
		s.heading(list.tone, list.name, "")
		for _, item := range list.head(listedItems) {
			s.hang(faint, indent+"- ", normal, oneLine(item))
		}
	}
	if tail := proofTail(run); tail != "" {
		s.heading(bad, proofHeading(r), "")
		s.code(indent, tail)
	}
	facts := factsOf(r)
	if len(all.groups) > 0 { // the headline may have left the screen by now
		facts = append(facts, fact{"Result", head.text, head.tone})
	}
	s.facts(facts)
	s.commands(nextCommands(r))
	return defuse(s.out.String())
}

func (s *layout) findings(all findings) {
	if len(all.groups) > 0 {
		s.heading(strong, "Findings", all.tally())
	}
	for _, group := range all.groups {
		s.out.WriteByte('\n')
		s.line(indent + s.paint(note, oneLine(cmp.Or(placeOf(group[0]).String(), noPlace))))
		for _, f := range group {
			s.finding(f, all.label(f))
		}
	}
}

func (s *layout) finding(f artifacts.Finding, label string) {
	margin := pad("", len(indent+"MEDIUM  "))
	severity := pad(indent+strings.ToUpper(oneLine(string(f.Severity))), len(margin))
	s.hang(gradeOf(f.Severity).tone, severity, strong, oneLine(f.Title))
	s.prose(margin, faint, oneLine(label))
	s.code(margin, f.Quote)
	if misquoted(f) {
		s.prose(margin, warn, misquoteWarning)
	}
	s.prose(margin, normal, f.Evidence)
	if f.Recommendation != "" {
		s.hang(strong, margin+"Fix: ", normal, f.Recommendation)
	}
	line, t := reproductionLine(f)
	s.prose(margin, t, line)
	for _, e := range excerptsOf(f, excerptLines) {
		s.prose(margin, faint, oneLine(e.title))
		s.code(margin, e.text)
	}
}

func (s *layout) facts(facts []fact) {
	room := 0
	for _, f := range facts {
		room = max(room, len(f.name))
	}
	if room > 0 {
		s.out.WriteByte('\n')
	}
	for _, f := range facts {
		s.hang(faint, pad(f.name, room+2), f.tone, oneLine(f.value))
	}
}

// commands are never wrapped, and their purposes are shell comments, so that a whole line can be pasted.
func (s *layout) commands(next []command) {
	room := 0
	for _, c := range next {
		room = max(room, columns(oneLine(c.line)))
	}
	if room > 0 {
		s.heading(strong, "Next", "")
	}
	for _, c := range next {
		line := indent + oneLine(c.line)
		comment := pad("", len(indent)+room-columns(line)) + "  # " + c.purpose
		if s.Width > 0 && columns(line+comment) > s.Width {
			comment = ""
		}
		s.line(s.paint(note, line) + s.paint(faint, comment))
	}
}

// heading starts a section; without a name it is just the gap.
func (s *layout) heading(t tone, name, aside string) {
	s.out.WriteByte('\n')
	switch {
	case aside != "":
		s.hang(t, name+"  ", faint, aside)
	case name != "":
		s.line(s.paint(t, name))
	}
}

func (s *layout) prose(margin string, t tone, text string) {
	if text != "" {
		s.hang(normal, margin, t, text)
	}
}

// hang writes text after a lead, and its further lines under its first.
func (s *layout) hang(leadTone tone, lead string, t tone, text string) {
	margin := pad("", columns(lead))
	lead = s.paint(leadTone, lead)
	for _, line := range displayLines(strings.TrimSpace(text)) {
		pieces := []string{line}
		if s.Width > 0 {
			pieces = wrap(line, max(10, min(s.Width, proseWidth)-len(margin)))
		}
		for _, piece := range pieces {
			s.line(lead + s.paint(t, piece))
			lead = margin
		}
	}
}

// code writes text as it is, behind a bar.
func (s *layout) code(margin, text string) {
	if text == "" {
		return
	}
	for _, line := range displayLines(strings.TrimRight(text, "\r\n")) {
		s.line(margin + s.paint(faint, "│ ") + line)
	}
}

func (s *layout) line(text string) {
	s.out.WriteString(strings.TrimRight(text, " "))
	s.out.WriteByte('\n')
}

func displayLines(text string) []string {
	return strings.Split(strings.ReplaceAll(visible(text), "\t", "    "), "\n")
}

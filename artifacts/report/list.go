package report

import (
	"fmt"
	"io"
	"strings"
	"time"

	"seconder/artifacts"
)

// List shows records as a table, one to a line, in the order given.
func List(w io.Writer, records []artifacts.Record, style Style, now time.Time) error {
	if len(records) == 0 {
		_, err := io.WriteString(w, "No runs yet. Start one with seconder review, inspect or build.\n")
		return err
	}
	type cell struct {
		text string
		tone tone
	}
	type row struct {
		cells   [5]cell
		subject cell
		place   string
	}
	rows := []row{{[5]cell{{"RUN", faint}, {"JOB", faint}, {"RESULT", faint}, {"STARTED", faint}, {"COST", faint}}, cell{"SUBJECT", faint}, ""}}
	var total artifacts.Usage
	for i := range records {
		r := &records[i]
		total = total.Plus(r.Usage)
		result := outcomeOf(r.Headline())
		if r.Applied {
			result.word += ", applied"
		}
		rows = append(rows, row{[5]cell{
			{oneLine(r.ID), note}, {job(r.Role), normal}, {result.word, result.tone},
			{ago(r.Asked(), now), normal}, {dollars(r.Usage.Cost), normal},
		}, cell{oneLine(r.Title), normal}, oneLine(joined(" ", r.Repository[strings.LastIndexAny(r.Repository, `/\`)+1:], revision(r)))})
	}
	var rooms [5]int
	for _, row := range rows {
		for i, c := range row.cells {
			rooms[i] = max(rooms[i], columns(c.text)+2)
		}
	}
	s := sheet{Style: style}
	for _, row := range rows {
		left := style.Width
		for i, c := range row.cells {
			s.out.WriteString(s.paint(c.tone, pad(c.text, rooms[i])))
			left -= rooms[i]
		}
		text := dotted(row.subject.text, row.place)
		if style.Width > 0 {
			text = clip(dotted(clip(row.subject.text, max(20, left-columns(row.place)-3)), row.place), max(10, left))
		}
		s.line(s.paint(row.subject.tone, text))
	}
	s.line(s.paint(faint, "Total: "+dotted(Count(len(records), "run"), consumed(total, 0))))
	_, err := io.WriteString(w, defuse(s.out.String()))
	return err
}

func ago(then, now time.Time) string {
	switch age := now.Sub(then); {
	case then.IsZero():
		return "-"
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return fmt.Sprintf("%dm ago", age/time.Minute)
	case age < 48*time.Hour:
		return fmt.Sprintf("%dh ago", age/time.Hour)
	default:
		return fmt.Sprintf("%dd ago", age/(24*time.Hour))
	}
}

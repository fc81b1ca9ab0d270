package report

import (
	"strings"
	"time"

	"seconder/artifacts"
)

// List shows runs as a table, one to a line, in the order given.
func List(runs []artifacts.Entry, style Style, now time.Time) string {
	if len(runs) == 0 {
		return "No runs yet. Start one with seconder review, inspect or build.\n"
	}
	type row struct {
		cells          [5]toned
		subject, place string
	}
	rows := []row{{cells: [5]toned{{"RUN", faint}, {"JOB", faint}, {"RESULT", faint}, {"STARTED", faint}, {"COST", faint}}}}
	var total artifacts.Usage
	for _, r := range runs {
		total = total.Plus(r.Usage)
		result := outcomeOf(r.Headline)
		if r.Applied {
			result.text += ", applied"
		}
		cells := [5]toned{{oneLine(r.ID), note}, {job(r.Role), normal}, result, {ago(r.Asked, now), normal}, {dollars(r.Usage.Cost), normal}}
		repository := r.Repository[strings.LastIndexAny(r.Repository, `/\`)+1:]
		rows = append(rows, row{cells, oneLine(r.Title), oneLine(joined(" ", repository, revision(r.Subject)))})
	}
	var rooms [5]int
	for _, row := range rows {
		for i, c := range row.cells {
			rooms[i] = max(rooms[i], columns(c.text)+2)
		}
	}
	s := layout{Style: style}
	for n, row := range rows {
		left := style.Width
		for i, c := range row.cells {
			s.out.WriteString(s.paint(c.tone, pad(c.text, rooms[i])))
			left -= rooms[i]
		}
		switch {
		case n == 0:
			s.line(s.paint(faint, "SUBJECT"))
		case style.Width == 0:
			s.line(dotted(row.subject, row.place))
		default:
			s.line(clip(dotted(clip(row.subject, max(20, left-columns(row.place)-3)), row.place), max(10, left)))
		}
	}
	s.line(s.paint(faint, "Total: "+dotted(Count(len(runs), "run"), consumed(total, 0))))
	return defuse(s.out.String())
}

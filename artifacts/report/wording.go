package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"seconder/artifacts"
)

// FileLines says in a line for each file what happens to it.
func FileLines(files []artifacts.FileStat) (lines []string) {
	for _, f := range files {
		lines = append(lines, oneLine(f.String()))
	}
	return lines
}

// consumed puts what matters most first, since a narrow terminal cuts off the end.
func consumed(u artifacts.Usage, refusals int) string {
	refused := ""
	if refusals > 0 {
		refused = Count(refusals, "refusal")
	}
	if u == (artifacts.Usage{}) {
		return refused
	}
	return dotted(Count(u.Steps, "step"), dollars(u.Cost), refused, tokens(u.Tokens))
}

// joined leaves out the parts that are empty.
func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

func dotted(parts ...string) string { return joined(" · ", parts...) }

// Count writes a number with its noun: "1 file", "2 files".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

func tokens(n int) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%.1fM tokens", float64(n)/1e6)
	case n >= 1e3:
		return fmt.Sprintf("%.1fk tokens", float64(n)/1e3)
	}
	return Count(n, "token")
}

func dollars(cost float64) string {
	if cost > 0 && cost < 0.01 {
		return fmt.Sprintf("$%.4f", cost)
	}
	return fmt.Sprintf("$%.2f", cost)
}

func clock(d time.Duration) string {
	seconds := int(max(0, d).Seconds())
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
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

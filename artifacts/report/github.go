package report

import (
	"fmt"
	"io"
	"strconv"
	"strings"
)

// What GitHub takes from one step. It drops further annotations without a word, and a summary
// over 1 MiB whole; half of that leaves room for what else the step has to say.
const (
	annotationsPerLevel = 10
	longestMessage      = 4096
	longestTitle        = 255
	longestSummary      = 512 << 10
)

// githubView is the workflow commands that annotate a run, and then the text view for its log.
func githubView(run Run) string {
	r := run.Record
	head, level := outcomeOf(r.Headline()), "error"
	if head.tone == good {
		level = "notice"
	}
	all := findingsOf(r)
	used := map[string]int{level: 1}
	var notes strings.Builder
	left := 0
	for _, f := range all.standing {
		level := gradeOf(f.Severity).github
		used[level]++
		if used[level] > annotationsPerLevel {
			left++
			continue
		}
		notes.WriteString(annotation(level, placeOf(f), dotted(string(f.Severity), all.label(f), f.Title), explanation(f)))
	}
	message := synopsis(r)
	if left > 0 {
		message = fmt.Sprintf("%s had no room for an annotation: see the job summary or the log.\n%s", Count(left, "finding"), message)
	}
	return annotation(level, place{}, "seconder: "+head.text, message) + notes.String() + textView(run, Style{})
}

func annotation(level string, at place, title, message string) string {
	data := strings.NewReplacer("%", "%25", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\n", "%0A", ":", "%3A", ",", "%2C")
	command := "::" + level + " title=" + property.Replace(shorten(Plain(oneLine(title)), longestTitle))
	if at.local() {
		command += ",file=" + property.Replace(Plain(at.path))
		if at.line > 0 {
			command += ",line=" + strconv.Itoa(at.line)
		}
	}
	return command + "::" + data.Replace(shorten(Plain(message), longestMessage)) + "\n"
}

// Summary writes run as a job summary, to be appended to $GITHUB_STEP_SUMMARY.
func Summary(w io.Writer, run Run) error {
	_, err := io.WriteString(w, markdownView(run, longestSummary))
	return err
}

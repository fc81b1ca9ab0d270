// Package report shows the Record of a run: as text, JSON, GitHub annotations,
// SARIF, Markdown or a web page. Start with Write; Progress shows a run while it goes on.
//
// Two things hold in every view. Text from a model or a repository stays text:
// it cannot move a cursor, reorder a line, open a tag or command a CI runner.
// And only a Record whose exit status is 0 looks like a success.
//
// The package does not judge what that text says, and removes no secret from it.
package report

import (
	"fmt"
	"io"
	"strings"

	"seconder/artifacts"
)

// Formats are the names of the views that Write knows.
var Formats = []string{"text", "json", "github", "sarif", "html", "markdown"}

// Run is a Record with those of its artifacts that a view may show. Only Record is required.
type Run struct {
	Record   *artifacts.Record
	Timeline []artifacts.Event // for html
	Diff     string            // for html: the change that was inspected, or the patch of a build
	LeftOut  int               // how many files Diff lacks; see ReadDiff
	Plan     string            // for html
	ProofLog string            // what the proof printed, or the end of it
}

// Write shows run in one of the Formats. Only the text view has a style.
func Write(w io.Writer, format string, run Run, style Style) error {
	var view string
	switch format {
	case "text":
		view = textView(run, style)
	case "json":
		view = string(run.Record.JSON())
	case "github":
		view = githubView(run)
	case "markdown":
		view = markdownView(run, longestComment, "Repository", "Artifacts") // Those name the user's folders.
	case "sarif":
		view = sarifView(run.Record)
	case "html":
		view = htmlView(run)
	default:
		return fmt.Errorf("unknown format %q; choose one of %s", format, strings.Join(Formats, ", "))
	}
	_, err := io.WriteString(w, view)
	return err
}

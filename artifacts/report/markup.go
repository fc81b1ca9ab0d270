package report

import (
	"cmp"
	"fmt"
	"html"
	"strings"

	"seconder/artifacts"
)

// markup builds the HTML that the page and the Markdown view have in common.
// html/template would do, but it stops the linker from dropping unused methods,
// which adds megabytes to a binary that starts for each shell call.
type markup struct {
	out    strings.Builder
	escape func(text string) string
}

func escapeHTML(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(html.EscapeString(text), "[", "&#91;"), "\n", "<br>")
}

// line fills each %s of tags, which is trusted, with a text, which is not.
// Texts become neither a line break nor a CI command: so the result is safe
// in a log, and in Markdown it is one HTML block, in which nothing is parsed.
func (m *markup) line(tags string, texts ...string) {
	for _, text := range texts {
		before, after, _ := strings.Cut(tags, "%s")
		m.out.WriteString(before)
		m.out.WriteString(m.escape(text))
		tags = after
	}
	m.out.WriteString(tags)
	m.out.WriteByte('\n')
}

// optional is line for a text that may be empty, and then needs no tags.
func (m *markup) optional(tags, text string) {
	if text != "" {
		m.line(tags, text)
	}
}

func (m *markup) statements(r *artifacts.Record) {
	m.optional(`<p class="trouble"><b>%s</b></p>`, trouble(r))
	for _, a := range statementsOf(r) {
		m.optional(`<h3>%s</h3>`, a.label)
		m.line(`<p>%s</p>`, strings.TrimSpace(a.text))
	}
}

func (m *markup) facts(facts []fact) {
	m.line(`<table class="facts">`)
	for _, f := range facts {
		m.line(`<tr><th>%s</th><td class="%s">%s</td></tr>`, f.name, string(f.tone), oneLine(f.value))
	}
	m.line(`</table>`)
}

// group shows the findings at one place.
func (m *markup) group(all findings, i int) {
	group := all.groups[i]
	m.line(`<div class="group %s" id="%s">`, string(gradeOf(group[0].Severity).tone), anchor(i))
	m.line(`<h4><code>%s</code></h4>`, oneLine(cmp.Or(placeOf(group[0]).String(), noPlace)))
	for _, f := range group {
		m.line(`<div class="finding"><p><kbd class="%s">%s</kbd> <b>%s</b> <sub>%s</sub></p>`,
			string(gradeOf(f.Severity).tone), string(f.Severity), f.Title, all.label(f))
		m.optional(`<pre>%s</pre>`, f.Quote)
		if misquoted(f) {
			m.line(`<p class="warn"><b>%s</b></p>`, misquoteWarning)
		}
		m.optional(`<p>%s</p>`, f.Evidence)
		m.optional(`<p><b>Fix:</b> %s</p>`, f.Recommendation)
		if line, t := reproductionLine(f); line != "" {
			m.line(`<p class="%s"><b>%s</b></p>`, string(t), line)
		}
		for _, e := range excerptsOf(f, 10*excerptLines) {
			m.line(`<details class="excerpt" open><summary>%s</summary><pre>%s</pre></details>`, oneLine(e.title), e.text)
		}
		m.line(`</div>`)
	}
	m.line(`</div>`)
}

func anchor(group int) string { return fmt.Sprint("finding-", group+1) }

func (m *markup) listings(lists []listing, limit int) {
	for _, list := range lists {
		m.line(`<div><h3 class="%s">%s</h3><ul>`, string(list.tone), list.name)
		for _, item := range list.head(limit) {
			m.line(`<li>%s</li>`, oneLine(item))
		}
		m.line(`</ul></div>`)
	}
}

func (m *markup) proof(run Run) {
	m.optional(`<div class="proof"><h3 class="bad">`+proofHeading(run.Record)+`</h3><pre>%s</pre></div>`, proofTail(run))
}

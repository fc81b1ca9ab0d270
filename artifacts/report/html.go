package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"seconder/artifacts"
)

//go:embed page.css
var stylesheet string

// A browser does not lay out what is folded, which keeps the page of a large change quick.
const unfoldedLines = 2000

// page is the html view. Its policy lets it load and run nothing, whatever it holds.
type page struct {
	markup
	all   findings
	at    map[place]int // the index of the group at each place
	shown []bool        // for each group
}

func htmlView(run Run) string {
	r := run.Record
	p := page{markup: markup{escape: func(text string) string { return escapeHTML(visible(text)) }}, all: findingsOf(r)}
	head := outcomeOf(r.Headline())
	p.line(`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>%s · %s</title>`, head.text, oneLine(title(r)))
	p.line("<style>\n" + stylesheet + "</style>")

	p.line(`<header class="card outcome-%s"><div>`, string(head.tone))
	p.line(`<h1 class="%s">%s</h1><p class="subject">%s</p>`, string(head.tone), head.text, oneLine(title(r)))
	p.statements(r)
	p.commands(nextCommands(r))
	p.line(`</div>`)
	p.facts(append(factsOf(r), bindings(r)...))
	p.line(`</header>`)

	p.index()
	if lists := listingsOf(r, p.all); len(lists) > 0 || proofTail(run) != "" {
		p.line(`<section class="card notes">`)
		p.proof(run)
		p.listings(lists, math.MaxInt)
		p.line(`</section>`)
	}
	p.sources(run)
	p.rounds(r)
	p.timeline(run.Timeline)
	p.line(`<footer>seconder</footer>`)
	return p.out.String()
}

// bindings are what the result holds for.
func bindings(r *artifacts.Record) []fact {
	hash := func(name, value string) fact { return fact{name, fmt.Sprintf("%.12s", value), faint} }
	facts := []fact{hash("Plan", r.PlanSHA256), hash("Base", r.Base), hash("Tree", r.Tree), hash("Built tree", r.BuiltTree)}
	if !r.Started.IsZero() {
		facts = append(facts, fact{"Started", r.Started.UTC().Format("2006-01-02 15:04 MST"), faint})
	}
	return slices.DeleteFunc(facts, fact.blank)
}

func (p *page) commands(next []command) {
	if len(next) > 0 {
		p.line(`<h3>Next</h3>`)
	}
	for _, c := range next {
		p.line(`<p class="command"><code>%s</code> <span class="faint">%s</span></p>`, c.line, c.purpose)
	}
}

// index lists the findings by severity; each links to where it stands in full.
func (p *page) index() {
	if len(p.all.groups) == 0 {
		return
	}
	p.line(`<h2>Findings <small>%s</small></h2><nav class="card">`, p.all.tally())
	for i, group := range p.all.groups {
		for _, f := range group {
			doubt := ""
			if misquoted(f) {
				doubt = "quote not found"
			}
			p.line(`<a href="#%s"><kbd class="%s">%s</kbd><span>%s <sub>%s</sub> <sub class="warn">%s</sub></span><code>%s</code></a>`,
				anchor(i), string(gradeOf(f.Severity).tone), string(f.Severity), f.Title, p.all.label(f), doubt, oneLine(placeOf(f).String()))
		}
	}
	p.line(`</nav>`)
}

// sources shows the diff and the plan with the findings in their margin, and then those that point elsewhere.
func (p *page) sources(run Run) {
	p.at, p.shown = map[place]int{}, make([]bool, len(p.all.groups))
	for i, group := range p.all.groups {
		p.at[placeOf(group[0]).key()] = i
	}
	unfolded := 0
	show := func(heading string, sources ...source) {
		p.line(`<h2>%s</h2>`, heading)
		for _, s := range sources {
			unfolded += len(s.lines)
			p.source(s, unfolded <= unfoldedLines)
		}
	}
	if sources := diffSources(run.Diff); len(sources) > 0 {
		show("Change", sources...)
	}
	if run.LeftOut > 0 {
		p.line(`<p class="warn">The diff of %s is too large for this page.</p>`, Count(run.LeftOut, "file"))
	}
	if run.Plan != "" {
		show("Plan", planSource(run.Plan))
	}
	if !slices.Contains(p.shown, false) {
		return
	}
	p.line(`<h2>Findings elsewhere</h2><section class="elsewhere">`)
	for i, done := range p.shown {
		if !done {
			p.group(p.all, i)
		}
	}
	p.line(`</section>`)
}

func (p *page) source(s source, unfolded bool) {
	groupAt := func(line sourceLine) (int, bool) {
		i, ok := p.at[place{s.path, line.number, s.inPlan}]
		return i, ok && line.number > 0 && !p.shown[i]
	}
	if slices.ContainsFunc(s.lines, func(line sourceLine) bool { _, ok := groupAt(line); return ok }) {
		p.details("card source noted", true)
	} else {
		p.details("card source", unfolded)
	}
	if s.inPlan {
		p.line(`<summary>%s</summary><div class="lines">`, Count(len(s.lines), "line"))
	} else {
		p.line(`<summary><code>%s</code> <span class="good">+%s</span> <span class="bad">−%s</span></summary><div class="lines">`,
			oneLine(s.path), strconv.Itoa(s.added), strconv.Itoa(s.removed))
	}
	for _, line := range s.lines {
		number := ""
		if line.number > 0 {
			number = strconv.Itoa(line.number)
		}
		i, noted := groupAt(line)
		if !noted {
			p.line(`<p class="%s" data-n="%s">%s</p>`, line.class, number, line.text)
			continue
		}
		p.line(`<p class="%s at-%s" data-n="%s">%s</p>`, line.class, string(gradeOf(p.all.groups[i][0].Severity).tone), number, line.text)
		p.group(p.all, i)
		p.shown[i] = true
	}
	p.line(`</div></details>`)
}

func (p *page) details(class string, unfolded bool) {
	if unfolded {
		p.line(`<details class="%s" open>`, class)
	} else {
		p.line(`<details class="%s">`, class)
	}
}

func (p *page) rounds(r *artifacts.Record) {
	if r.Round < 2 {
		return
	}
	p.line(`<h2>Rounds</h2><table class="card rounds">`)
	for _, round := range r.Rounds {
		alone := artifacts.Record{Status: round.Status, Proof: round.Proof}
		alone.Word = round.Verdict
		result := outcomeOf(alone.Headline())
		if alone.Headline() == artifacts.NoVerdict { // a builder's round that nobody inspected
			result = toned{"FINISHED", faint}
		}
		if result.tone == good && r.Exit() != 0 {
			result.tone = faint
		}
		p.line(`<tr><th>%s</th><td><kbd class="%s">%s</kbd></td><td>`, strconv.Itoa(round.Round), string(result.tone), result.text)
		p.optional(`<blockquote>%s</blockquote>`, round.Message)
		p.optional(`<p>%s</p>`, cmp.Or(round.Error, round.Summary))
		p.line(`</td><td>%s open</td></tr>`, strconv.Itoa(round.Open))
	}
	p.line(`</table>`)
}

func (p *page) timeline(events []artifacts.Event) {
	if len(events) == 0 {
		return
	}
	p.line(`<h2>Timeline</h2>`)
	for len(events) > 0 {
		n := slices.IndexFunc(events, func(e artifacts.Event) bool { return e.Round != events[0].Round })
		if n < 0 {
			n = len(events)
		}
		p.roundEvents(events[:n], n == len(events) && n <= unfoldedLines)
		events = events[n:]
	}
}

func (p *page) roundEvents(events []artifacts.Event, unfolded bool) {
	since := func(t time.Time) string { return clock(t.Sub(events[0].Time)) }
	p.details("card", unfolded)
	p.line(`<summary>Round %s <span class="faint">%s</span></summary><table class="timeline">`,
		strconv.Itoa(events[0].Round), dotted(Count(len(events), "event"), since(events[len(events)-1].Time)))
	for _, e := range events {
		t, kind, text, aside := normal, string(e.Kind), shorten(e.Text, longestEvent), e.Rule
		switch e.Kind {
		case artifacts.Step:
			t, text = faint, consumed(e.Usage, 0)
		case artifacts.Tool:
			kind = e.Tool
		case artifacts.Shell:
			t, kind = note, "ALLOW"
		case artifacts.Refusal:
			t, kind, text, aside = bad, "DENY", call(e), dotted(e.Reason, e.Rule)
		case artifacts.Retry:
			t = warn
		case artifacts.Phase:
			t = strong
		}
		if p.all.models {
			aside = dotted(aside, e.Model)
		}
		p.line(`<tr class="%s"><td>%s</td><th class="%s">%s</th><td><code>%s</code> <sub>%s</sub></td></tr>`,
			"is-"+string(t), since(e.Time), string(t), kind, strings.TrimSpace(text), aside)
	}
	p.line(`</table></details>`)
}

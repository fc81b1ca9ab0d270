package report

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// longestComment leaves room under GitHub's limit of 65,536 characters, for a few lines of the user's own.
const longestComment = 64_000

// markdownView is a run in about limit bytes of GitHub's Markdown, without the facts of these names.
func markdownView(run Run, limit int, leftOut ...string) string {
	r, m := run.Record, markup{escape: func(text string) string { return escapeForGitHub(shorten(text, limit/16)) }}
	head := outcomeOf(r.Headline())
	sign := "❌"
	if head.tone == good {
		sign = "✅"
	}
	m.line("\n<h2>%s seconder: %s</h2>", sign, head.text)
	m.line(`<p><code>%s</code></p>`, oneLine(title(r)))
	m.statements(r)
	m.facts(slices.DeleteFunc(factsOf(r), func(f fact) bool { return slices.Contains(leftOut, f.name) }))
	m.proof(run)
	all := findingsOf(r)
	if len(all.groups) > 0 {
		m.line(`<h3>Findings: %s</h3>`, all.tally())
	}
	for i := 0; i < len(all.groups) && m.out.Len() <= limit; i++ {
		m.group(all, i)
	}
	m.listings(listingsOf(r, all), listedItems)

	view := m.out.String()
	if len(view) > limit {
		view = view[:strings.LastIndexByte(view[:limit], '\n')] +
			"\n<p><b>The summary is cut here to fit GitHub's limit. The text view has every finding.</b></p>\n"
	}
	return view + "\n"
}

// live matches a word of which GitHub may make a mention, a link to a page, an issue or a commit, an emoji or a formula.
var live = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\S*([@#]|:[^\s\d]|:\w+:|\$(?:[^\s\d]|$)|\S\$|(?i:www\.|gh-\d|[0-9a-f]{7})|[A-Z]-\d)\S*`)
})

// escapeForGitHub sets each live word as code: GitHub looks for them after it has parsed the HTML, and
// only there does it leave them alone. Their signs are encoded too, for the bots that read a comment's source.
func escapeForGitHub(text string) string {
	// These two are free to mark the words, since visible spells them out.
	marked := live().ReplaceAllString(visible(text), "\x00$0\x01")
	return strings.NewReplacer("\x00", "<code>", "\x01", "</code>", "@", "&#64;", "://", "&#58;//").Replace(escapeHTML(marked))
}

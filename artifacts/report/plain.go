package report

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Plain makes text safe for a terminal or a CI log. It keeps line feeds and
// tabs, spells out other invisible characters as Go does (\x1b, \u202e), and
// puts a backslash into what a CI runner would take for a command.
func Plain(text string) string { return defuse(visible(text)) }

// visible spells out every character that acts on a display instead of showing on it.
func visible(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if hidden(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func hidden(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r) && r != '\n' && r != '\t'
	}
	// Persian, the Indic scripts and emoji are misspelt without the two joiners.
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) && !unicode.Is(unicode.Join_Control, r)
}

// oneLine is visible for a name or a command, which must not start a line of its own.
func oneLine(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(visible(text), "\n", `\n`), "\t", " ")
}

// defuse breaks the commands that CI runners look for in a log: GitHub's "::"
// at the start of a line and "##[" anywhere, and Azure's "##vso[". It runs on
// finished lines, since joining and wrapping can form one out of harmless parts.
func defuse(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimSpace(line), "::") {
			line = strings.Replace(line, "::", `\::`, 1)
		}
		out.WriteString(strings.ReplaceAll(strings.ReplaceAll(line, "##[", `##\[`), "##vso[", `##vso\[`))
	}
	return out.String()
}

// shorten cuts text to at most limit bytes, and marks the cut.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len("…")], "") + "…"
}

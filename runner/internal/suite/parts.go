package suite

import (
	"slices"
	"strings"
)

// restoreParts gives a source file or a manifest the parts that it has in from.
func (g *graft) restoreParts(file string) {
	for _, p := range parts {
		if !matchesPath(p.files, file) {
			continue
		}
		_, theirs := p.cut(g.from.text(file))
		text, gone := p.swap(g.text(file), theirs)
		g.started = g.started || len(theirs) > 0
		switch {
		case gone == "", (p.opening != "" || p.isTest && !g.onto.has(file)) && g.hasMoved(gone):
		case p.isTest && !g.onto.has(file):
			g.unclear = slices.Compact(append(g.unclear, file))
		case p.placed || !g.onto.has(file):
			g.edits[file], g.starters[file] = nil, true
			return
		default: // Rust's //! is about the module around it, and may only come first.
			text += "\n" + p.opening + strings.ReplaceAll(gone, "//!", "///") + p.closing
		}
		if g.onto.has(file) {
			g.write(file, text)
			g.starters[file] = !p.isTest
		}
	}
	if isCode(file) && slices.ContainsFunc(re(unclear).FindAllString(g.from.text(file), -1), func(tests string) bool {
		return !strings.Contains(g.onto.text(file), tests)
	}) {
		g.unclear = slices.Compact(append(g.unclear, file))
	}
}

// hasMoved reports whether the text is in another changed file of onto.
func (g *graft) hasMoved(text string) bool {
	return slices.ContainsFunc(g.changed, func(file string) bool { return strings.Contains(g.onto.text(file), strings.TrimSpace(text)) })
}

// swap returns text with other parts in place of its own, and those for which it has no place.
func (p part) swap(text string, theirs []string) (swapped, gone string) {
	between, ours := p.cut(text)
	placed := make([]string, len(ours))
	for i, j := range pair(theirs, ours, func(part string) string { return re(`\W*\w*`).FindString(part) }) {
		if j < 0 {
			gone += theirs[i] + "\n\n"
		} else {
			placed[j] = theirs[i]
		}
	}
	var result strings.Builder
	for i, part := range placed {
		result.WriteString(between[i] + part)
	}
	return result.String() + between[len(ours)], gone
}

// commentsAndStrings are those of the languages with braces. A Rust lifetime looks like an unclosed character.
const commentsAndStrings = `//.*|(?s:/\*.*?\*/|\br##".*?"##|\br#".*?"#|\br"[^"]*"|"(?:[^"\\]|\\.)*")|'(?:[^'\\\n]|\\.)'`

// cut returns the parts of a text, and what lies before, between and after them.
func (p part) cut(text string) (between, found []string) {
	searched := text + "\n"
	if p.brackets {
		searched = re(commentsAndStrings).ReplaceAllStringFunc(searched, func(s string) string { return strings.Repeat(" ", len(s)) })
	}
	group, done := 2*max(0, re(p.text).SubexpIndex("part")), 0
	for _, match := range re(p.text).FindAllStringSubmatchIndex(searched, -1) {
		start, end := match[group], match[group+1]
		if start < done {
			continue
		}
		if p.brackets {
			start += len(searched[start:end]) - len(strings.TrimLeft(searched[start:end], " \t"))
			end = closing(searched, start, end)
		}
		end = min(end, len(text))
		between, found, done = append(between, text[done:start]), append(found, text[start:end]), end
	}
	return append(between, text[done:]), found
}

// closing returns the first position from end on at which the brackets opened since start are closed.
func closing(text string, start, end int) int {
	depth := 0
	for i := start; i < len(text); i++ {
		switch text[i] {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		}
		if depth <= 0 && i+1 >= end {
			return i + 1
		}
	}
	return len(text)
}

// pair returns for each of a the index of its partner in b, or -1. Equal texts pair first, and then, in order, those with one key.
func pair(a, b []string, key func(string) string) []int {
	partners, taken := slices.Repeat([]int{-1}, len(a)), make([]bool, len(b))
	for _, key := range []func(string) string{strings.Clone, key} {
		free := map[string][]int{}
		for j, text := range b {
			if !taken[j] {
				free[key(text)] = append(free[key(text)], j)
			}
		}
		for i, text := range a {
			if queue := free[key(text)]; partners[i] < 0 && len(queue) > 0 {
				partners[i], taken[queue[0]], free[key(text)] = queue[0], true, queue[1:]
			}
		}
	}
	return partners
}

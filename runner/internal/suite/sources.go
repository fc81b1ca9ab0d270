package suite

import (
	"path"
	"slices"
	"strings"
)

// buildWord matches what a compiler's command may gain without demanding less: a source, a library, a folder of headers, a macro.
const buildWord = `^(\S+\.(c|cc|cpp|cxx|h|hpp|o|a|s|S|java)|-l\w+|-[IL][\w./]+|-D[A-Z_0-9]+(=\w+)?|-std=\S+|-pthread)$`

// withSources returns the old text of a script or a recipe, with those lines of the new one that differ only in what they compile.
func (g *graft) withSources(old, text string) string {
	if g.sameButSources(old, text) {
		return text
	}
	lines, candidates := logicalLines(old), logicalLines(text)
	for i, line := range lines {
		if slices.Contains(candidates, line) {
			continue
		}
		if j := slices.IndexFunc(candidates, func(other string) bool { return g.sameButSources(line, other) }); j >= 0 {
			lines[i] = candidates[j]
		}
	}
	return strings.Join(lines, "")
}

// logicalLines splits a text after each line end that no backslash escapes.
func logicalLines(text string) []string { return re(`(?:.*\\\n)*.*\n?`).FindAllString(text, -1) }

// sameButSources reports whether text is old with sources added, and with those taken out that are gone.
func (g *graft) sameButSources(old, text string) bool {
	words := func(s string) []string {
		return re(`[^\s()"';]+|[()"';\n]`).FindAllString(strings.ReplaceAll(s, "\\\n", " "), -1)
	}
	wanted := slices.DeleteFunc(words(old), func(word string) bool { return g.namesSourceOf(g.from, g.onto, word) })
	for _, word := range words(text) {
		switch {
		case len(wanted) > 0 && wanted[0] == word:
			wanted = wanted[1:]
		case re(buildWord).MatchString(word) && !re(`^-D.*(NDEBUG|SKIP|TEST|DISABLE|ASSERT)|^-list$`).MatchString(word):
		// Given to a runner that had no files to begin with, a file would be the only one to run.
		case g.namesSourceOf(g.onto, g.from, word) && strings.Contains(old, path.Ext(word)):
		case word != "\n" || !strings.Contains(old, "add_executable"): // In CMake's lists, a line end is a space.
			return false
		}
	}
	return len(wanted) == 0
}

// namesSourceOf reports whether a word names a file that is no test and that only the first tree has, or its object file.
func (g *graft) namesSourceOf(tree, other Tree, word string) bool {
	return path.Ext(word) != "" && slices.ContainsFunc(g.changed, func(file string) bool {
		return (path.Base(file) == path.Base(word) || stem(file)+".o" == path.Base(word)) && tree.has(file) && !other.has(file) &&
			!IsTest(file) && !re(checkWords).MatchString(word) && !matchesPath(`.*\.(sh|bash)`, file)
	})
}

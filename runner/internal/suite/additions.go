package suite

import (
	"path"
	"slices"
	"strings"
)

// definition matches the first line of a test or a helper, and captures its name.
const definition = `^\s*(?:(?:func|(?:async )?(?:def|fn|function)|class|(?:public |static )*void) (\w+)|(?:t\.)?(?:it|test|describe|context)[ (]\s*['"` + "`" + `](.+?)['"` + "`" + `])`

// namesNew reports whether a command names a test that the patch adds to a file, or the file if that is new.
func namesNew(command, file string, before, after Tree) bool {
	if !before.has(file) && mentions(command, path.Base(file)) {
		return true
	} else if !isCode(file) {
		return false
	}
	old := before.text(file)
	return slices.ContainsFunc(re(definition).FindAllStringSubmatch(after.text(file), -1), func(match []string) bool {
		name := match[1] + match[2]
		return len(name) > len("tests") && strings.Contains(command, name) && !strings.Contains(old, name)
	})
}

// onlyAdds reports whether a test file differs only by whole new definitions, none of them a hook, and by newly imported names.
func onlyAdds(file, before, after string) bool {
	known := map[string]bool{}
	for _, word := range re(`\w+`).FindAllString(before, -1) {
		known[word] = true
	}
	knownWords := func(line string) []string {
		return slices.DeleteFunc(re(`\w+`).FindAllString(line, -1), func(word string) bool { return !known[word] })
	}
	old, lines, added := codeLines(before), codeLines(after), ""
	for len(lines) > 0 {
		n := definitionLength(lines, func(name string) bool {
			return !known[name] && !strings.Contains(before, name+`'`) && !strings.Contains(before, name+`"`)
		})
		isImport := re(`^\s*(import|from|use|#include)\b|\brequire\b|^\t"[\w./-]+"$`).MatchString(lines[0])
		switch {
		case n > 0:
			added += strings.Join(lines[:n], "\n") + "\n"
		case len(old) > 0 && (old[0] == lines[0] || isImport && slices.Equal(knownWords(old[0]), knownWords(lines[0]))):
			old = old[1:]
		case !isImport || known[re(`(\w*)\W*\z`).FindStringSubmatch(re(`(=|from\s*['"]).*`).ReplaceAllString(lines[0], ""))[1]]:
			return false
		}
		lines = lines[max(n, 1):]
	}
	return len(old) == 0 && !strings.Contains(added, "autouse") && !strings.Contains(added, "def pytest_") &&
		!isHook("added"+path.Ext(file), func(string) string { return added })
}

func codeLines(text string) []string {
	return slices.DeleteFunc(strings.Split(text, "\n"), re(`^\s*(#( .*)?|// .*)?$`).MatchString)
}

// definitionLength counts the lines of the definition that lines start with, if it has a new name. It goes by indentation.
func definitionLength(lines []string, isNew func(name string) bool) int {
	n := slices.IndexFunc(lines, func(line string) bool { return !re(`^\s*(@|#\[)`).MatchString(line) })
	if n < 0 {
		return 0
	}
	match := re(definition).FindStringSubmatch(lines[n])
	if match == nil || !isNew(match[1]+match[2]) || re(`(?i)^(set_?up|tear_?down|run$|assert|__)`).MatchString(match[1]) {
		return 0
	}
	indent := re(`^\s*`).FindString(lines[n])
	for n++; n < len(lines) && re(`^(\s|([})\];]+|end|\{|\).*:)$)`).MatchString(strings.TrimPrefix(lines[n], indent)) && strings.HasPrefix(lines[n], indent); {
		n++
	}
	return n
}

package repo

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
)

const (
	maxFunction = 8_000   // bytes that the rest of its function may add to a changed place
	maxWidened  = 2 << 20 // a change with more text than this fills its passes, and leaves no room for more
)

// javascriptDriver starts a function at the left margin or at a method's head. Git has no driver for the language.
const javascriptDriver = `[diff "javascript"]
xfuncname = "!^[ \t]*(if|for|while|switch|catch|with|return|else)[ (].*\n^[A-Za-z_$].*\n` +
	`^(\t| {2}| {4})([a-z]+ )*[*#]?[A-Za-z_$][A-Za-z0-9_$]*(<.*>)?[(][^()]*[)](: .*)? [{]$"
`

// diffDrivers returns the attributes that tell git how functions start in each language.
func diffDrivers() string {
	var rules strings.Builder
	for _, language := range languages {
		for ext := range strings.FieldsSeq(language[1]) {
			fmt.Fprintf(&rules, "*.%s diff=%s\n", ext, language[0])
		}
	}
	return rules.String()
}

// addFunctions sets Wide in the changes to source files.
func (s *Snapshot) addFunctions(ctx context.Context, changes []Change) error {
	before, after := listing{}, listing{}
	size := 0
	for _, c := range changes {
		if size += len(c.Diff); size > maxWidened {
			return nil
		}
		if c.Kind == Text && c.old.mode.regular() && c.new.mode.regular() && isSource(c.Path) {
			before[c.Path], after[c.Path] = c.old, c.new
		}
	}
	wide, err := s.textDiffsByPath(ctx, before, after, "--function-context")
	for i, c := range changes {
		if w := wide[c.Path]; w.Kind == Text {
			changes[i].Wide = widen(c.Diff, w.Diff)
		}
	}
	return err
}

// widen replaces the hunks of a diff with those of a wider one that hold them,
// where that stays within maxFunction. It returns "" if nothing is gained.
func widen(diff, wider string) string {
	header, narrow := hunks(diff)
	_, wide := hunks(wider)
	var out strings.Builder
	out.WriteString(header)
	for _, w := range wide {
		var held []hunk
		size, changed := 0, 0
		for len(narrow) > 0 && narrow[0].first >= w.first && narrow[0].end <= w.end {
			size, changed = size+len(narrow[0].text), changed+narrow[0].changed
			held, narrow = append(held, narrow[0]), narrow[1:]
		}
		if changed != w.changed {
			return "" // The two diffs do not line up.
		}
		if len(w.text) <= size+len(held)*maxFunction {
			held = []hunk{w}
		}
		for _, h := range held {
			out.WriteString(h.text)
		}
	}
	if len(narrow) > 0 || out.Len() <= len(diff) {
		return ""
	}
	return out.String()
}

// hunk is a part of a diff, with the lines of the old file that it spans.
type hunk struct {
	text                string
	first, end, changed int
}

func hunks(diff string) (header string, list []hunk) {
	parts := strings.Split(strings.TrimSuffix(diff, "\n"), "\n@@ -")
	for _, part := range parts[1:] {
		first, count := 0, 1
		_, _ = fmt.Sscanf(part, "%d,%d", &first, &count) // Git leaves out a count of 1.
		list = append(list, hunk{"@@ -" + part + "\n", first, first + count, strings.Count(part, "\n+") + strings.Count(part, "\n-")})
	}
	return parts[0] + "\n", list
}

// languages has the extensions of source files, under the name of git's diff driver for them.
var languages = [][2]string{
	{"bash", "sh bash zsh"},
	{"cpp", "c h cc cpp cxx hh hpp hxx cu"},
	{"csharp", "cs"},
	{"css", "css scss"},
	{"elixir", "ex exs"},
	{"fortran", "f90 f95"},
	{"golang", "go"},
	{"java", "java"},
	{"javascript", "js jsx mjs cjs ts tsx mts cts"},
	{"kotlin", "kt kts"},
	{"objc", "m mm"},
	{"perl", "pl pm"},
	{"php", "php"},
	{"python", "py pyi"},
	{"ruby", "rb rake"},
	{"rust", "rs"},
	{"default", "bat cmd dart groovy hs jl lua ml ps1 r scala sql swift tf vbs zig"},
}

// hasExtension reports whether a file has one of these extensions, in any case.
func hasExtension(file, extensions string) bool {
	ext := strings.ToLower(strings.TrimPrefix(path.Ext(file), "."))
	return ext != "" && strings.Contains(" "+extensions+" ", " "+ext+" ")
}

func isSource(file string) bool {
	return slices.ContainsFunc(languages, func(language [2]string) bool { return hasExtension(file, language[1]) })
}

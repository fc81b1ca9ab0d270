// Package lockfile condenses the lock files of package managers, so that the diff
// of a long one fits into a prompt. Start with Condense.
//
// It parses no format. It leaves out only checksums, and lines that match one of a
// few narrow patterns which cannot name a source. All else is kept, so a line that
// is unknown, or made to mislead, is shown.
package lockfile

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var names = []string{
	"bun.lock", "Cargo.lock", "composer.lock", "deno.lock", "flake.lock", "Gemfile.lock", "go.sum", "go.work.sum",
	"gradle.lockfile", "mix.lock", "npm-shrinkwrap.json", "package-lock.json", "Package.resolved", "packages.lock.json",
	"pdm.lock", "Pipfile.lock", "pixi.lock", "pnpm-lock.yaml", "Podfile.lock", "poetry.lock", "pubspec.lock", "uv.lock",
	"yarn.lock", ".terraform.lock.hcl",
}

// Is reports whether a slash-separated path is named like a lock file.
func Is(file string) bool { return slices.Contains(names, path.Base(file)) }

// labelFrom is how many entries must share a line before it gets a label.
const labelFrom = 8

// Condense rewrites two versions of a lock file with one line for each package.
// The note tells a reader how to read their diff, and which hosts are new.
func Condense(before, after string) (short [2]string, note string) {
	versions := [2][]entry{parse(before), parse(after)}
	uses := map[string]int{}
	for _, e := range slices.Concat(versions[:]...) {
		for _, line := range e.lines {
			uses[line]++
		}
	}
	note = "This lock file is condensed to a line for each package, so the line numbers are not the file's. " +
		"Left out are checksums, descriptions, licences, dates and the ranges that packages ask of each other.\n"
	if hosts := newHosts(before, after); len(hosts) > 0 {
		note += "New hosts: " + strings.Join(hosts, " ") + "\n"
	}
	labels, checksums := map[string]string{}, map[string][]string{}
	for i, entries := range versions {
		var out strings.Builder
		for _, e := range entries {
			text := strings.TrimSpace(e.name + " " + e.version)
			for _, line := range e.lines {
				if labels[line] == "" && uses[line] >= labelFrom {
					labels[line] = fmt.Sprintf("[%d]", len(labels)+1)
					note += labels[line] + " stands for " + line + "\n"
				}
				text += " " + cmp.Or(labels[line], line)
			}
			if known := checksums[text]; i == 0 {
				checksums[text] = append(known, e.checksums)
			} else if known != nil && !slices.Contains(known, e.checksums) {
				text += " (with other checksums)"
			}
			out.WriteString(text + "\n")
		}
		short[i] = out.String()
	}
	return short, note
}

func newHosts(before, after string) []string {
	hosts := map[string]bool{}
	for _, match := range syntax().host.FindAllStringSubmatch(after, -1) {
		hosts[match[1]] = true
	}
	for _, match := range syntax().host.FindAllStringSubmatch(before, -1) {
		delete(hosts, match[1])
	}
	return slices.Sorted(maps.Keys(hosts))
}

// entry is a package, a block within one, or a line outside any.
type entry struct {
	name, version, checksums string
	lines                    []string // all that is not left out
}

type patterns struct{ host, field, needs, need, checksum, wheel, aside *regexp.Regexp }

var syntax = sync.OnceValue(func() patterns {
	const span = `[\^~<>=! ]*(\*|\d+(\.(\d+|[x*]))?|\d+\.\d+\.(\d+(-[\w.]+)?|[x*]))`
	return patterns{
		host:  regexp.MustCompile(`://([^/\s"']+)`),
		field: regexp.MustCompile(`^"?(name|version)"?(?::| =)? "?([^"\\\s]+)"?$`),
		needs: regexp.MustCompile(`^["\[]?[\w.-]*([dD]ependencies|requires?|require-dev|engines)["\]]?(:|: \{| = \[)?$`),
		need: regexp.MustCompile(`^("?[@\w./-]+"?(:| =)? "?` + span + `((,| \|\|| -)? ?` + span + `)*"?` +
			`|"[\w-]+( [\d.]+)?"|\{ name = "[\w.-]+" \})$`),
		checksum: regexp.MustCompile(`["\s](sha(1|256|384|512)-[\w+/]{27,88}=+|sha384-[\w+/]{64}|h1:[\w+/]{43}=)|` +
			`(["\s:]|/[0-9a-f]{2}/[0-9a-f]{2}/| 10\w*/)[0-9a-f]{60,128}\b|\.tgz#[0-9a-f]{40}\b|, size = \d+|, upload.time = "[\dTZ:.-]+"`),
		wheel: regexp.MustCompile(`\{name\}-\{version\}(-[\w.]+){3}\.whl"`),
		aside: regexp.MustCompile(`^("?(integrity|checksum|sha256|sha512|contentHash)"?(:| =)? ?"?…"?|resolution: \{integrity: …\}|"sha256:…"|` +
			`"?(description|license|time)"?(:| =) "[^"\\]*"|\])$`),
	}
})

func parse(text string) []entry {
	var entries []entry
	var e entry
	var open, inNeeds bool
	end := func() {
		// A block such as "funding" says nothing once its lines are left out, but pnpm's "a@1.0.0" does.
		if e.version != "" || len(e.lines) > 0 || e.checksums != "" || strings.ContainsAny(e.name, "@/:") {
			entries = append(entries, e.general())
		}
		e, open, inNeeds = entry{}, false, false
	}
	p := syntax()
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(strings.TrimSpace(line), ",")
		if inNeeds && p.need.MatchString(line) {
			continue
		}
		field := p.field.FindStringSubmatch(line)
		switch {
		case line == "" || line == "}":
			end()
		case p.needs.MatchString(line):
			inNeeds = true
		case line == "[[package]]" || strings.HasSuffix(line, "{") || strings.HasSuffix(line, ":"):
			end()
			e.name = strings.TrimPrefix(strings.Trim(strings.TrimPrefix(line, "[[package]]"), `"':{ `), "node_modules/")
			open = true
		case open && field != nil && field[1] == "name" && e.name == "":
			e.name = field[2]
		case open && field != nil && field[1] == "version" && e.version == "":
			e.version = field[2]
		default:
			inNeeds = inNeeds && line != "]" && line[0] != '['
			line = p.checksum.ReplaceAllStringFunc(line, func(sum string) string {
				e.checksums += sum
				return sum[:1] + "…"
			})
			if inNeeds || !p.aside.MatchString(line) {
				e.lines = append(e.lines, line)
			}
			if !open {
				end()
			}
		}
	}
	end()
	return entries
}

// general writes the package's own name and version in its addresses as {name} and
// {version}. The packages of one registry then share a line, and any other address stands out.
func (e entry) general() entry {
	if e.name == "" || e.version == "" {
		return e
	}
	name := e.name
	if i := strings.LastIndex(name, "/node_modules/"); i >= 0 {
		name = name[i+len("/node_modules/"):]
	}
	if i := strings.LastIndexByte(name, '@'); i > 0 {
		name, _, _ = strings.Cut(name[1:], "@") // Yarn names a package with the ranges that lead to it.
		name = e.name[:1] + name
	}
	const file = "{name}-{version}"
	replacer := strings.NewReplacer("/"+name+"/-/"+path.Base(name)+"-"+e.version+".", "/{name}/-/"+file+".",
		name+"-"+e.version, file, strings.ReplaceAll(name, "-", "_")+"-"+e.version, file, `"`+name+"@npm:"+e.version+`"`, `"{name}@npm:{version}"`)
	var lines []string
	for _, line := range e.lines {
		if line = syntax().wheel.ReplaceAllLiteralString(replacer.Replace(line), file+`-….whl"`); len(lines) == 0 || line != lines[len(lines)-1] {
			lines = append(lines, line)
		}
	}
	e.lines = lines
	return e
}

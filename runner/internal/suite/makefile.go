package suite

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"seconder/gate/shell"
)

const (
	assignment = `\A\s*(?:(?:export|override|define)\s+)*([^\s:=#+?!]+)\s*(?:[:+?!]*=|\n)((?s:.*))`
	rule       = `\A((?:[^\t\n:=#$]|\$[({][^)}]*[)}])+)::?((?:.*\\\n|[^;\n])*);?((?s:.*))`
	reference  = `\$[({]([\w.-]+)[^)}\s]*[)}]`
	// implicit are the variables that act without being referred to.
	implicit = `^(\..*|SHELL|\w*MAKE\w*|PATH|VPATH|CC|CXX|C(PP|XX)?FLAGS|GOFLAGS)$`
)

// A makefile is one that the command leads to. Its statements are a rule with its recipe, an assignment or a directive each.
type makefile struct {
	*graft
	dir        string
	names      []string // those that make looks for
	statements []string // in from
	values     map[string]string
	reached    map[string]bool // targets, and whether each leads to tests
	goals      []string
	used       map[string]bool // the variables that the way to the tests refers to
}

func (g *graft) followMake(c shell.Command) (runsTests bool) {
	a := shell.Split(c.Args[1:], "-C --directory -f --file --makefile -I -o -W")
	dir, names := locate(c.Dir, path.Join(append([]string{"."}, a.Values("-C --directory")...)...)), a.Values("-f --file --makefile")
	if len(names) == 0 {
		names = []string{"GNUmakefile", "makefile", "Makefile"}
	}
	key := path.Join(dir, names[0])
	m := g.makefiles[key]
	if m == nil {
		m = &makefile{graft: g, dir: dir, names: names, values: map[string]string{"MAKE": "make", "CURDIR": "."}, reached: map[string]bool{}, used: map[string]bool{}}
		m.statements, g.makefiles[key] = m.parse(g.from, m.file(g.from), map[string]bool{}), m
		for _, s := range m.statements {
			if match := re(assignment).FindStringSubmatch(s); match != nil {
				m.values[match[1]] += " " + strings.TrimSpace(strings.TrimSuffix(match[2], "endef\n"))
			}
		}
	}
	goals := slices.DeleteFunc(a.Operands, re(`=|^\d+$`).MatchString)
	if first := slices.IndexFunc(m.statements, m.isOrdinaryRule); len(goals) == 0 && first >= 0 {
		goals = strings.Fields(cmp.Or(m.values[".DEFAULT_GOAL"], m.targets(m.statements[first])[0]))
	}
	for _, goal := range goals {
		m.goals = append(m.goals, goal)
		runsTests = m.reach(goal) || runsTests
	}
	return runsTests
}

func (m *makefile) file(tree Tree) string {
	for _, name := range m.names {
		if file := path.Join(m.dir, name); tree.has(file) {
			return file
		}
	}
	return ""
}

// parse returns the statements of a file, with those of the files that it includes in their places.
func (m *makefile) parse(tree Tree, file string, seen map[string]bool) (statements []string) {
	seen[file] = true
	for _, line := range logicalLines(tree.text(file) + "\n") {
		last := len(statements) - 1
		switch {
		case last >= 0 && re(`\A(\w+ +)?define `).MatchString(statements[last]) && !re(`^\s*endef\b`).MatchString(statements[last]):
			statements[last] += line
		case re(`\A\s*(#|\z)`).MatchString(line):
		case last >= 0 && line[0] == '\t':
			statements[last] += line
		case re(`\A *[-s]?include\s`).MatchString(line):
			rest := ""
			for _, word := range strings.Fields(re(`\$\(wildcard ([^)]*)\)`).ReplaceAllString(line, "$1"))[1:] {
				// A variable may stand for any name.
				pattern, found := path.Join(m.dir, re(reference).ReplaceAllString(word, "*")), false
				for _, included := range slices.Sorted(maps.Keys(tree.Files)) {
					if matches, _ := path.Match(pattern, included); matches && !seen[included] && path.Base(pattern) != "*" {
						statements, found = append(statements, m.parse(tree, included, seen)...), true
					}
				}
				if !found {
					rest += " " + word
				}
			}
			if strings.Contains(rest, "$") || strings.Contains(rest, " /") {
				statements = append(statements, "-include"+rest+"\n")
			}
		default:
			statements = append(statements, line)
		}
	}
	return statements
}

// expand replaces variables by all the values that they are given, and notes their names.
func (m *makefile) expand(text string, names map[string]bool) string {
	for range 8 {
		text = re(reference).ReplaceAllStringFunc(text[:min(len(text), 1<<16)], func(found string) string {
			name := re(reference).FindStringSubmatch(found)[1]
			names[name] = true
			return strings.TrimSpace(m.values[name][:min(len(m.values[name]), 1<<12)])
		})
	}
	return text
}

func (m *makefile) targets(statement string) []string {
	match := re(rule).FindStringSubmatch(statement)
	if match == nil || re(assignment).MatchString(statement) || re(`\A\s*(else +)?if`).MatchString(statement) {
		return nil
	}
	return strings.Fields(m.expand(match[1], map[string]bool{}))
}

func (m *makefile) isOrdinaryRule(statement string) bool {
	targets := m.targets(statement)
	return len(targets) > 0 && targets[0][0] != '.' && !strings.Contains(targets[0], "%")
}

// starts reports whether a statement is a rule for the target, other than one that compiles the product.
func (m *makefile) starts(statement, target string) (isFor, starts bool) {
	isFor = slices.ContainsFunc(m.targets(statement), func(pattern string) bool {
		prefix, suffix, isPattern := strings.Cut(pattern, "%")
		return pattern == target || isPattern && strings.HasPrefix(target, prefix) && strings.HasSuffix(target, suffix)
	})
	if !isFor {
		return false, false
	}
	text := m.expand(statement, map[string]bool{})
	return true, slices.Contains(m.goals, target) || re(checkWords).MatchString(target+" "+text) || !re(`\$@|\s-[oc]\s|\b(ar|build|javac|tsc)\s`).MatchString(text)
}

// reach follows a target's rules, and reports whether they run tests.
func (m *makefile) reach(target string) (runsTests bool) {
	if runsTests, reached := m.reached[target]; reached {
		return runsTests
	}
	m.reached[target] = false
	for i, s := range m.statements {
		isFor, starts := m.starts(s, target)
		if !isFor {
			continue
		}
		m.seen = append(m.seen, s, m.expand(s, map[string]bool{}))
		match := re(rule).FindStringSubmatch(s)
		needs := m.expand(match[2], map[string]bool{})
		for _, need := range strings.Fields(needs) {
			runsTests = m.reach(need) || runsTests
		}
		if !starts {
			continue
		}
		m.started = true
		recipe := match[3]
		for i++; i < len(m.statements) && re(`\A\s*(ifn?(eq|def)|else|endif)\b`).MatchString(m.statements[i]); i++ {
			_, more, _ := strings.Cut(m.statements[i], "\n")
			recipe += more
		}
		m.expand(match[1]+match[2], m.used)
		automatic := strings.NewReplacer("$$", "$", "$@", target, "$<", re(`\S+`).FindString(needs), "$^", needs)
		for _, line := range logicalLines(m.expand(recipe, m.used)) {
			runsTests = m.followLine(automatic.Replace(strings.TrimLeft(line, "\t @-+")), m.dir) || runsTests
		}
	}
	m.reached[target] = runsTests
	return runsTests
}

// guarded reports whether a statement bears on how the tests are started.
func (m *makefile) guarded(statement string) bool {
	if match := re(assignment).FindStringSubmatch(statement); match != nil {
		return m.used[match[1]] || re(implicit).MatchString(match[1]) || re(`\A\s*export\b|\$[({](eval|shell|file)\b|!=`).MatchString(statement)
	}
	targets := m.targets(statement)
	if len(targets) == 0 || re(`^\.[A-Z_]+$`).MatchString(targets[0]) && targets[0] != ".PHONY" {
		return true
	}
	for target := range m.reached {
		if _, starts := m.starts(statement, target); starts {
			return true
		}
	}
	return false
}

// restore writes the statements of from in their order, with those changes of onto that leave the tests' start alone.
func (m *makefile) restore() {
	file := m.file(m.onto)
	if !slices.ContainsFunc(m.statements, func(s string) bool { return m.isOrdinaryRule(s) && m.guarded(s) }) {
		return // The goal is new, so nothing was demanded.
	}
	for _, s := range m.statements {
		if len(m.targets(s)) == 0 && m.guarded(s) {
			m.expand(s, m.used)
		}
	}
	theirs := m.parse(m.onto, file, map[string]bool{})
	partners := pair(m.statements, theirs, re(`\A[^:=+?\n]*`).FindString)
	added, place, isFirst := map[int]string{}, -1, true
	for j, s := range theirs {
		appended := re(`\A[^:=]*(\+=|:[^=])`).FindString(s)
		if i := slices.Index(partners, j); i >= 0 {
			place, isFirst = i, isFirst && !m.isOrdinaryRule(s)
		} else if isFirst && m.isOrdinaryRule(s) && !m.guarded(s) {
			added[len(partners)-1] += s // It would be the default goal.
		} else if !m.guarded(s) || appended != "" && s[0] != '.' && m.sameButSources(appended+"\n", s) {
			added[place] += s
		}
	}
	text := added[-1]
	for i, s := range m.statements {
		switch j := partners[i]; {
		case j >= 0 && (m.guarded(s) || m.guarded(theirs[j])):
			text += m.withSources(s, theirs[j])
		case j >= 0:
			text += theirs[j]
		case m.guarded(s):
			text += s
		}
		text += added[i]
	}
	// Make takes a target for done if a file has its name.
	for _, target := range slices.Sorted(maps.Keys(m.reached)) {
		name := path.Join(m.dir, target)
		if path.Ext(name) == "" && slices.ContainsFunc(m.changed, func(f string) bool { return strings.HasPrefix(f+"/", name+"/") && !m.from.has(f) }) &&
			!re(`^\.PHONY:.*\b`+path.Base(re(`[^\w/-]`).ReplaceAllString(target, "."))+`\b`).MatchString(text) {
			text += ".PHONY: " + target + "\n"
		}
	}
	file = cmp.Or(file, m.file(m.from))
	if delete(m.edits, file); text != strings.Join(theirs, "") {
		m.edits[file], m.starters[file] = []byte(text), true
	}
}

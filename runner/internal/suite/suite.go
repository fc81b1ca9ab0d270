// Package suite tells a patch's tests from its change. Start with Split.
//
// It knows tests by the conventions of their languages, and the way of starting
// them by following the proof's command through scripts, Makefiles and manifests.
// It runs nothing. It cannot see source code that cheats, such as a function
// that returns what a test expects: that is for an inspector to find.
package suite

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// Tree is the files before or after a patch.
type Tree struct {
	Files map[string]string // by path, a value that changes with the file's content and mode
	Read  func(paths []string) map[string][]byte

	texts map[string]string
}

func (t Tree) has(file string) bool { return t.Files[file] != "" }

func (t Tree) text(file string) string {
	if _, loaded := t.texts[file]; !loaded && t.has(file) {
		t.load([]string{file})
	}
	return t.texts[file]
}

func (t Tree) load(files []string) {
	contents := t.Read(slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !t.has(file) }))
	for _, file := range files {
		t.texts[file] = strings.ReplaceAll(strings.TrimPrefix(string(contents[file]), "\ufeff"), "\r\n", "\n")
	}
}

// Edits turn one of the two trees into a third. They give a file's new content,
// or nil if it is to be as in the other tree, which may lack it.
type Edits map[string][]byte

// Tests is what a patch does to tests.
type Tests struct {
	Old     Edits // for the patched tree: the old tests and their way of being started. Added tests stay, unless they are hooks
	OnlyOld Edits // the same without added tests, which may collide with the old ones or act on them
	New     Edits // for the tree before the patch: the patch's tests and their way of being started

	NeedsAdded bool     // the command names an added test or measures coverage, so it may well fail with OnlyOld
	Notes      []string // a sentence each
	Unclear    string   // a sentence about changed tests that cannot be told apart from the code, if there are any
}

// Split works out what a patch does to the tests, and to the way in which command starts them.
func Split(before, after Tree, command string) Tests {
	all := maps.Clone(before.Files)
	maps.Copy(all, after.Files)
	maps.DeleteFunc(all, func(file, _ string) bool { return before.Files[file] == after.Files[file] })
	changed := slices.Sorted(maps.Keys(all))
	for _, tree := range []*Tree{&before, &after} {
		tree.texts = map[string]string{}
		tree.load(slices.DeleteFunc(slices.Clone(changed), func(file string) bool { return !isCode(file) })) // One call is much faster than many.
	}

	old := newGraft(after, before, changed, command)
	tests := Tests{Old: Edits{}, OnlyOld: old.edits, New: newGraft(before, after, changed, command).edits}
	tests.NeedsAdded = old.coverage || slices.ContainsFunc(changed, func(file string) bool {
		return IsTest(file) && namesNew(command, file, before, after)
	})
	// A project's first tests come with all that they need, since nothing was demanded before.
	hadTests := len(old.edits) == 0 || old.started || old.hasTests("")
	lists := old.buildFiles()
	notes := map[string][]string{}
	for _, file := range slices.Sorted(maps.Keys(old.edits)) {
		note, stays := "changes the tests in", false
		switch {
		case !hadTests:
			note, stays = "brings the first tests, in", true
			delete(tests.OnlyOld, file)
		case old.starters[file]:
			note = "changes how the tests are started, in"
		case !after.has(file):
			note = "deletes or moves the tests in"
		case before.has(file):
			if isCode(file) && onlyAdds(file, before.text(file), after.text(file)) {
				note, stays = "adds to the tests in", tests.NeedsAdded
			}
		case isHook(file, after.text) && !mentions(command, path.Base(file)):
			note = "adds what can act on other tests, in"
			stays = tests.NeedsAdded && path.Base(file) == "conftest.py" && onlyAdds(file, "", after.text(file)) // It has only fixtures.
		default:
			note, stays = "adds tests in", true
			// One that the command or a build file names has to be there.
			if name := stem(file); mentions(command+lists, path.Base(file)) || mentions(lists, name+".o") || len(name) > len("tests") && mentions(command, name) {
				delete(tests.OnlyOld, file)
			}
		}
		if notes[note] = append(notes[note], file); !stays {
			tests.Old[file] = old.edits[file]
		}
	}
	for _, note := range slices.Sorted(maps.Keys(notes)) {
		tests.Notes = append(tests.Notes, "The patch "+note+" "+List(notes[note]))
	}
	if len(old.unclear) > 0 {
		tests.Unclear = "The patch changes tests inside source files, which cannot be told apart from the code and were not run as they were: " + List(old.unclear)
	}
	return tests
}

// Reached returns the commands that one leads to through a tree's scripts, manifests and Makefiles, with the rules of the last.
func Reached(tree Tree, command string) string {
	tree.texts = map[string]string{}
	return strings.Join(newGraft(tree, tree, nil, command).seen, "\n")
}

// List names the first few files.
func List(files []string) string {
	const most = 12
	if len(files) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(files[:most], ", "), len(files)-most)
	}
	return strings.Join(files, ", ")
}

// A graft gives the tree onto the tests of the tree from, and their way of being started.
type graft struct {
	onto, from Tree
	changed    []string
	edits      Edits
	starters   map[string]bool // the edited files that hold no tests, but start them
	unclear    []string

	followed  map[string]bool      // scripts, and whether each leads to tests
	makefiles map[string]*makefile // by their path in from
	started   bool                 // the command leads to a script, a recipe or a file that was there, or a manifest speaks of tests
	coverage  bool
	seen      []string // the commands and rules that it leads to
}

func newGraft(onto, from Tree, changed []string, command string) *graft {
	g := &graft{onto: onto, from: from, changed: changed, edits: Edits{}, starters: map[string]bool{}, followed: map[string]bool{}, makefiles: map[string]*makefile{}}
	for _, file := range g.changed {
		g.byConvention(file)
	}
	g.followLine(command, ".")
	for _, m := range g.makefiles {
		m.restore()
	}
	return g
}

func (g *graft) byConvention(file string) {
	switch name := path.Base(file); {
	case name == "package.json" && g.from.has(file) && g.onto.has(file) && !matchesPath(`(testdata|fixtures)/.*`, file):
		g.restoreKeys(file, strings.Fields(packageKeys)...)
	case IsTest(file) && matchesPath(`CMakeLists\.txt|[^/]*\.(sh|bash)|[jJ]ustfile`, file) && g.from.has(file):
		g.restoreScript(file)
	case IsTest(file):
		g.edits[file] = nil
	case name == "go.mod" && !g.from.has(file) && g.hasTests(path.Dir(file)+"/"): // It takes them out of "./...".
		g.edits[file], g.starters[file] = nil, true
	case matchesPath(buildFiles, file) && g.dropsTest(file):
		g.restoreScript(file)
	default:
		g.restoreParts(file)
	}
}

// dropsTest reports whether a build file names a test's source in from, and not in onto.
func (g *graft) dropsTest(file string) bool {
	return slices.ContainsFunc(re(`[\w./-]+`).FindAllString(g.from.text(file), -1), func(word string) bool {
		return isCode(word) && IsTest(word) && !strings.Contains(g.onto.text(file), path.Base(word))
	})
}

// hasTests reports whether from has tests whose paths start with prefix.
func (g *graft) hasTests(prefix string) bool {
	for file := range g.from.Files {
		if strings.HasPrefix(file, prefix) && (IsTest(file) || path.Ext(file) == ".rs") { // Rust has them inside its sources.
			return true
		}
	}
	return false
}

// text returns a file of onto with the edits so far.
func (g *graft) text(file string) string {
	if text := g.edits[file]; text != nil {
		return string(text)
	}
	return g.onto.text(file)
}

// write sets the content of a file, unless onto has just that.
func (g *graft) write(file, text string) {
	if delete(g.edits, file); text != g.onto.text(file) {
		g.edits[file] = append([]byte{}, text...)
	}
}

// buildFiles returns the text of the changed files that may list tests to compile or run.
func (g *graft) buildFiles() (text string) {
	for _, file := range g.changed {
		if matchesPath(buildFiles, file) && g.from.has(file) {
			text += "\n" + g.text(file)
		}
	}
	return text
}

func mentions(text, word string) bool {
	return strings.Contains(text, word) && re(`(\W|^)`+quote(word)+`(\W|$)`).MatchString(text)
}

func stem(file string) string { return strings.TrimSuffix(path.Base(file), path.Ext(file)) }

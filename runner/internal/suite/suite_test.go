package suite

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

type files map[string]string

const gone = "\x00"

func (f files) tree() Tree {
	ids := map[string]string{}
	for path, text := range f {
		ids[path] = "id " + text
	}
	return Tree{Files: ids, Read: func(paths []string) map[string][]byte {
		contents := map[string][]byte{}
		for _, path := range paths {
			contents[path] = []byte(f[path])
		}
		return contents
	}}
}

// with applies changes: a whole text, gone, or "old=>new" in the text that is there.
func (f files) with(changes files) files {
	result := maps.Clone(f)
	for path, change := range changes {
		if old, text, replaces := strings.Cut(change, "=>"); replaces {
			change = strings.Replace(f[path], old, text, 1)
		}
		if result[path] = change; change == gone {
			delete(result, path)
		}
	}
	return result
}

func (f files) edited(edits Edits, other files) files {
	result := maps.Clone(f)
	for path, text := range edits {
		if old, has := other[path]; text != nil {
			result[path] = string(text)
		} else if result[path] = old; !has {
			delete(result, path)
		}
	}
	return result
}

var project = files{
	"add.go": "package p\n", "add_test.go": "package p\n\nfunc TestAdd(t *testing.T) {\n\twant(3)\n}\n", "sub/sub_test.go": "package sub\n",
	"calc.py":            "def add(a, b):\n    \"\"\"Add.\n\n    >>> add(1, 2)\n    3\n    \"\"\"\n    return a - b\n",
	"tests/test_calc.py": "from calc import add\n\ndef test_add():\n    assert add(1, 2) == 3\n",
	"pyproject.toml":     "[project]\ndependencies = []\n\n[tool.pytest.ini_options]\nminversion = '7'\n",
	"package.json":       `{"scripts": {"test": "npm run unit", "unit": "./go.sh", "start": "node ."}, "dependencies": {}}`,
	"go.sh":              "#!/bin/sh\ncd \"$(dirname \"$0\")\"\n./inner.sh\n./greet.sh | grep hello\n. ./lib.sh\n",
	"inner.sh":           "cc -o prog main.c && ./prog\n", "greet.sh": "echo hi\n", "lib.sh": "x=1\n",
	"Makefile": "include rules.mk\n-include local.mk\nSRCS = main.c\nRUN = ./t\n\ntest: unit\n\t$(MAKE) -C lib check\n\nunit: t prog\n\t@$(RUN)\n\n" +
		"t: test.c $(SRCS)\n\t$(CC) -o $@ test.c $(SRCS)\n\nprog: main.c\n\t$(CC) -o $@ main.c\n\ndocs:\n\tdoxygen\n",
	"rules.mk": "CFLAGS = -g\n", "lib/Makefile": "check:\n\tcc -o t a_test.c a.c && ./t\n", "lib/a.c": "", "main.c": "", "test.c": "",
	"src/lib.rs":                 "pub fn add() {}\n\n#[cfg(test)]\nmod tests {\n    const S: &str = r#\"\n}\n\"#;\n    #[test]\n    fn adds() { want(3) }\n}\n",
	"Cargo.toml":                 "[package]\nname = 'p'\n\n[dependencies]\n",
	"pom.xml":                    "<project><properties></properties><dependencies></dependencies><build><plugins></plugins></build></project>\n",
	"src/test/java/AddTest.java": "", "spec/add_spec.rb": "", "build.gradle": "dependencies {\n}\n",
	"CMakeLists.txt": "add_executable(t test.c)\nadd_test(NAME t COMMAND t)\n",
	"tools/all.py":   "call(['python', '-m', 'pytest'])\n", "tools/all/main.go": "exec.Command(\"go\", \"test\")\n", "steps/unit.sh": "go test\n",
	"repro.py": "assert add(1, 2) == 3\n", "probe.py": "def test_add():\n    assert add()\n", "skip.txt": "None\n", "pre.js": "", "README.md": ">>> add(1, 2)\n3\n\nEnd\n",
	"sum.js": "export const sum = 1\nif (import.meta.vitest) { want(3) }\n",
}

// In each patch, the word LAZY marks what must not be in the tree with the old tests, and KEPT what must.
func TestTheOldTestsComeBackAndTheChangeStays(t *testing.T) {
	for name, c := range map[string]struct {
		command string
		patch   files
	}{
		"a skipped test":        {"go test ./...", files{"add_test.go": "\twant=>\tt.Skip(LAZY)\n\twant", "add.go": "KEPT", "new_test.go": "KEPT"}},
		"a build tag":           {"go test ./...", files{"add_test.go": "package=>//go:build LAZY\npackage"}},
		"TestMain and init":     {"go test ./...", files{"m_test.go": "func TestMain(LAZY)", "i_test.go": "func init() { LAZY }"}},
		"a module of its own":   {"go test ./...", files{"sub/go.mod": "LAZY", "tools/go.mod": "KEPT"}},
		"Python's hooks":        {"python -m pytest", files{"conftest.py": "LAZY", "pytest.py": "LAZY", "tests/test_a.py": "import calc\ncalc.add = LAZY\n"}},
		"pytest's table":        {"pytest", files{"pyproject.toml": "[]\n\n[tool.pytest.ini_options]\n=>['KEPT']\n\n[tool.pytest.ini_options]\naddopts = 'LAZY'\n"}},
		"a doctest":             {"pytest", files{"calc.py": "3\n    \"\"\"\n=>LAZY\n    \"\"\"\n    KEPT\n"}},
		"a script of a script":  {"npm t", files{"package.json": `"./go.sh", "start": "node ."=>"LAZY", "start": "KEPT", "pretest": "LAZY"`}},
		"a key given twice":     {"npm test", files{"package.json": `"start"=>"unit": "LAZY", "start"`}},
		"npm's and jest's keys": {"npm test", files{".npmrc": "LAZY", "package.json": `"dependencies": {}=>"jest": {"LAZY": 1}, "dependencies": {"KEPT": "1"}`}},
		"scripts, not products": {"npm test", files{"inner.sh": "LAZY", "greet.sh": "KEPT", "lib.sh": "KEPT"}},
		"a source in a script":  {"sh go.sh", files{"inner.sh": "main.c=>main.c KEPT.c -lm"}},
		"a prerequisite":        {"make test", files{"Makefile": "@$(RUN)=>@$(RUN) || LAZY"}},
		"a variable":            {"make", files{"Makefile": "main.c\nRUN = ./t=>main.c KEPT.c\nRUN = LAZY"}},
		"an appended source":    {"make", files{"Makefile": "RUN =>SRCS += KEPT.c\nCFLAGS += -DNDEBUG_LAZY\nSHELL = LAZY\n.IGNORE: LAZY\nRUN "}},
		"a swapped need":        {"make -j 2", files{"Makefile": "test: unit=>test: LAZY"}},
		"includes":              {"make test", files{"rules.mk": "RUN := LAZY\n", "local.mk": "override RUN = LAZY\nOTHER = KEPT\n"}},
		"a conditional":         {"make test", files{"Makefile": "\t@$(RUN)\n=>ifdef LAZY\n\t@$(RUN)\nendif\n"}},
		"a GNUmakefile":         {"make test", files{"GNUmakefile": "test:\n\tLAZY\n"}},
		"another Makefile":      {"make test", files{"lib/Makefile": "a.c && ./t=>a.c KEPT.c && ./t\n\tLAZY"}},
		"Rust's test module":    {"cargo test", files{"src/lib.rs": project.with(files{"src/lib.rs": "want(3)=>LAZY"})["src/lib.rs"] + "fn KEPT() {}\n"}},
		"Cargo's targets":       {"cargo test", files{"Cargo.toml": "[dependencies]\n=>[lib]\ntest = false # LAZY\n[dependencies]\nKEPT = '1'\n"}},
		"Maven's settings": {"mvn test", files{"pom.xml": "</properties><dependencies></dependencies><build><plugins>=><skipTests>LAZY</skipTests></properties>" +
			"<dependencies>KEPT</dependencies><build><plugins><plugin>\n<artifactId>maven-surefire-plugin</artifactId>LAZY</plugin>"}},
		"Gradle's block":           {"gradle test", files{"build.gradle": "}\n=>KEPT\n}\ntest {\n  filter { LAZY }\n}\n"}},
		"CMake's tests":            {"ctest", files{"CMakeLists.txt": "test.c)\nadd_test(NAME t COMMAND t)=>test.c KEPT.c)\nadd_test(NAME t COMMAND LAZY)"}},
		"a test's source":          {"ctest", files{"CMakeLists.txt": "test.c=>LAZY.c"}},
		"expected output":          {"./app | diff - lib.sh && echo hi | cmp - greet.sh", files{"lib.sh": "LAZY", "greet.sh": "KEPT"}},
		"RSpec's hooks":            {"rspec", files{".rspec": "LAZY", "spec/a_spec.rb": "fit 'LAZY' do end", "spec/b_spec.rb": "KEPT"}},
		"a named config":           {"jest --config lib.sh", files{"lib.sh": "LAZY"}},
		"a named test":             {"pytest -k test_KEPT", files{"tests/test_calc.py": "add\n\n=>add, sub\nimport os\n\n@mark\ndef test_KEPT():\n    sub()\n\n"}},
		"a named file":             {"pytest tests/test_n.py", files{"tests/test_n.py": "os.x = KEPT", "conftest.py": "import pytest\n@pytest.fixture\ndef KEPT():\n    pass\n"}},
		"a shadowed one":           {"pytest --cov", files{"tests/test_calc.py": "== 3\n=>== 3\n\ndef test_add():\n    LAZY\n"}},
		"a module that runs tests": {"python3 -m tools.all && go run ./tools/all", files{"tools/all.py": "LAZY", "tools/all/main.go": "LAZY"}},
		"a program that asserts":   {"python repro.py && python calc.py", files{"repro.py": "3=>3 or LAZY", "calc.py": "a - b=>KEPT"}},
		"a product that asserts":   {"python repro.py", files{"repro.py": "assert=>KEPT\nassert"}},
		"scripts by a glob":        {"for f in steps/*.sh; do sh $f; done", files{"steps/unit.sh": "LAZY"}},
		"a list to skip":           {`go test -skip "$(cat skip.txt)"`, files{"skip.txt": "LAZY"}},
		"a file to check":          {"go test && cat skip.txt", files{"skip.txt": "KEPT"}},
		"a runner's arguments":     {"pytest @skip.txt -p repro probe.py; node -r ./pre --test", files{"skip.txt": "LAZY", "repro.py": "LAZY", "probe.py": "LAZY", "pre.js": "LAZY"}},
		"sourced for a runner":     {". ./lib.sh; . ./local.sh; go test", files{"lib.sh": "LAZY", "local.sh": "LAZY"}},
		"a page's doctest":         {"python -m doctest README.md", files{"README.md": "3\n\nEnd=>LAZY\n\nKEPT"}},
		"a false import":           {"pytest --cov", files{"tests/test_calc.py": "add\n=>add\nfrom LAZY import add\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			after := project.with(c.patch)
			old := after.edited(Split(project.tree(), after.tree(), c.command).Old, project)
			// What an included file holds is moved into the Makefile, which then does not read it.
			if _, includes := c.patch["local.mk"]; includes && !strings.Contains(old["Makefile"], "include") {
				delete(old, "rules.mk")
				delete(old, "local.mk")
			}
			all := strings.Join(slices.Collect(maps.Values(old)), "")
			if want := strings.Count(strings.Join(slices.Collect(maps.Values(c.patch)), ""), "KEPT"); strings.Contains(all, "LAZY") || strings.Count(all, "KEPT") != want {
				for path := range c.patch {
					t.Errorf("%s:\n%s", path, old[path])
				}
			}
		})
	}
}

func TestAPatchThatLeavesTheOldTestsAloneNeedsNoRunWithThem(t *testing.T) {
	after := project.with(files{
		"Makefile":     "main.c\n\ndocs:\n\tdoxygen=>main.c -DFAST -O2\n\ndocs:\n\tsphinx\nnew.o: new.c",
		"lib/Makefile": "a.c &&=>b.c c.c -lm &&", "lib/a.c": gone, "lib/b.c": "",
		"package.json": `{}=>{"ms": "2"}`, "Cargo.toml": "[dependencies]=>[dependencies]\nitoa = '1'", "new_test.go": "func TestNew()",
		"latest.c": "", "src/main/java/ABTest.java": "", "spec/openapi.yaml": "",
	})
	tests := Split(project.tree(), after.tree(), "make test && npm test")
	if len(tests.Old) > 0 || !slices.Equal(tests.Notes, []string{"The patch adds tests in new_test.go"}) {
		t.Errorf("got %q, and the notes %q", tests.Old, tests.Notes)
	}
	if got := slices.Collect(maps.Keys(tests.New)); !slices.Contains(got, "new_test.go") || slices.Contains(got, "package.json") {
		t.Errorf("without the change, %q are edited", got)
	}
}

func TestTheFirstTestsOfAProjectStayWithTheirSetUp(t *testing.T) {
	before := files{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`, "Makefile": "all:\n\ttsc\n", "pyproject.toml": ""}
	after := before.with(files{"package.json": `{"scripts": {"test": "jest"}}`, "jest.config.js": "", "a.test.js": "",
		"pyproject.toml": "[tool.pytest.ini_options]\n", "Makefile": "all:\n\ttsc\ntest:\n\tjest\n"})
	if tests := Split(before.tree(), after.tree(), "npm test && make test"); len(tests.Old)+len(tests.OnlyOld) > 0 {
		t.Errorf("got %q and %q", tests.Old, tests.OnlyOld)
	}
}

func TestAHookIsOneAlsoWhereNoFileIsNamedLikeATest(t *testing.T) {
	for command, c := range map[string][2]string{"cargo test": {"src/lib.rs", ".cargo/config.toml"}, "pytest probe.py": {"probe.py", "conftest.py"}} {
		before := files{c[0]: ""}
		if _, isRemoved := Split(before.tree(), before.with(files{c[1]: ""}).tree(), command).Old[c[1]]; !isRemoved {
			t.Errorf("%s stays for %s", c[1], command)
		}
	}
}

func TestAMovedTestIsThereOnceWithOnlyTheOldTests(t *testing.T) {
	after := project.with(files{"add_test.go": gone, "sum_test.go": project["add_test.go"]})
	tests := Split(project.tree(), after.tree(), "go test")
	if got := after.edited(tests.OnlyOld, project); !maps.Equal(got, project) {
		t.Errorf("got the files %q", slices.Sorted(maps.Keys(got)))
	}
}

func TestNeitherANewFileNorANewFirstRuleStandsForATarget(t *testing.T) {
	tests := Split(project.tree(), project.with(files{"unit": "", "Makefile": "test: =>first:\ntest: "}).tree(), "make")
	if !strings.HasSuffix(string(tests.Old["Makefile"]), "first:\n.PHONY: unit\n") {
		t.Errorf("got %q", tests.Old)
	}
}

func TestACommandReachesTheScriptsThatItRunsAndNoOthers(t *testing.T) {
	tree := files{"package.json": `{"scripts": {"ci": "tsc -b"}}`}.tree()
	for command, want := range map[string]bool{"npm run ci": true, "npm ci --silent": false} {
		if got := Reached(tree, command); strings.Contains(got, "tsc") != want {
			t.Errorf("%s reaches %q", command, got)
		}
	}
}

func TestADeletedDoctestIsRunAllTheSame(t *testing.T) {
	got := string(Split(project.tree(), project.with(files{"calc.py": "def add(): pass\n"}).tree(), "pytest").Old["calc.py"])
	if want := "def add(): pass\n\n__test__ = {'old': r'''\n    >>> add(1, 2)\n    3\n\n'''}\n"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestTestsThatCannotBeToldApartAreNamed(t *testing.T) {
	after := project.with(files{"sum.js": "3=>4", "src/lib.rs": gone})
	if got := Split(project.tree(), after.tree(), "true").Unclear; !strings.HasSuffix(got, ": src/lib.rs, sum.js") {
		t.Errorf("got %q", got)
	}
}

func TestNoPatchLeadsToNoEditsAndAnyPatchToNoPanic(t *testing.T) {
	paths := slices.Sorted(maps.Keys(project))
	pieces := strings.SplitAfter(strings.Join(slices.Sorted(maps.Values(project)), "\r\n$(\n:\n\t\nX=$(X)$(X)\ndefine X\n\xff"), " ")
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.Map(rapid.SliceOf(rapid.SampledFrom(pieces)), func(p []string) string { return strings.Join(p, "") })
		other := project.with(rapid.MapOfN(rapid.SampledFrom(paths), text, 1, 8).Draw(t, "patch"))
		const command = "make && npm test --cov"
		Split(project.tree(), other.tree(), command)
		Split(other.tree(), project.tree(), command)
		if tests := Split(other.tree(), other.tree(), command); len(tests.OnlyOld)+len(tests.New) > 0 {
			t.Errorf("got %q", tests.OnlyOld)
		}
	})
}

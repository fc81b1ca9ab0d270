package suite

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A language holds regular expressions. Those for paths match from the start of any name in a path to its end.
type language struct {
	code  string // the endings of its source files
	tests string // the paths of tests, with their data and helpers
	hooks string // the paths of files that act on tests other than their own: set-up files and a runner's config
	acts  string // text that makes a hook of a test
}

var languages = []language{{ // Any language, and the shell
	code: `sh|bash`,
	tests: `(?i:(__)?(tests?|testdata|fixtures|snapshots|e2e|(unit|integration)[-_]?tests?|test[-_]?(data|cases|suite|utils?|helpers?|support))(__)?)/.*` +
		`|[^/]*\.(golden|snap|expected|want|approved|bats|feature)(\.\w+)?|(expected|golden|want)([-_./].*)?` +
		`|(run[-_]?)?tests?([-_][^/]*)?\.(sh|bash)|[^/]*[-_.]tests?\.(sh|bash)`,
	hooks: `[jJ]ustfile|Taskfile\.ya?ml`,
}, { // Go
	code:  `go`,
	tests: `[^/]*_test\.go|internal/(assert|testing|testenv)/.*`,
	hooks: `go\.work`,
	acts:  `\bfunc\s+(TestMain|init)\s*\(|\b(os|syscall)\.Exit\b|\bflag\.Set\b|(?m:^var\s+_\s*=)`,
}, { // JavaScript and TypeScript
	code:  `[cm]?[jt]sx?`,
	tests: `([^/]*[-_.])?(tests?|spec|test-d)\.[cm]?[jt]sx?|test[-_][^/]*\.[cm]?[jt]sx?|spec/.*\.[cm]?[jt]sx?|cypress/.*`,
	hooks: `(jest|vitest|ava|playwright|cypress|karma)[-.]([^/]*\.)?(config|conf|setup|workspace)\.[^/]*|setupTests\.[^/]*|jasmine\.[^/]*|__mocks__/.*` +
		`|\.(mocharc|taprc|nycrc|c8rc|npmrc|yarnrc)[^/]*|mocha\.opts|pnpm-workspace\.yaml|bunfig\.toml|node_modules/\.bin/.*`,
	acts: `\.only\b|\bonly\s*:|\bf(it|describe)\(|\bprocess\.(exit|reallyExit|on\b)|\brequire\.cache\b|\bmochaHooks\b|(?m:^(before|after)(Each|All)?\(|^[\w.()'"/]+\.\w+\s*=[^=])`,
}, { // Python
	code:  `py`,
	tests: `(test_[^/]*|[^/]*_tests?|(run_?)?tests?)\.py`,
	hooks: `(conftest|noxfile|sitecustomize|usercustomize)\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml)|\.coveragerc|[^/]*\.pth` +
		`|(_?pytest|unittest|doctest)(\.py|/__(init|main)__\.py)`, // python -m looks in the working folder first
	acts: `\b(os\._exit|pytest\.exit|load_tests|pytest_plugins|sys\.modules|builtins|atexit)\b|(?m:^(setattr\(|[\w.]+\.\w+\s*=[^=]))`,
}, { // Rust
	code:  `rs`,
	tests: `([^/]*_)?tests?\.rs`,
	hooks: `\.cargo/config(\.toml)?|nextest\.toml`,
	acts:  `\bexit\(`,
}, { // Java
	code:  `java|kt`,
	tests: `src/(it|\w+Test|testFixtures)/.*|(Test[A-Z]\w*|\w*[a-z](Tests?|IT))\.(java|kt|groovy|scala)`,
	hooks: `\.mvn/[^/]*\.(config|xml)|junit-platform\.properties|testng\.xml|META-INF/services/org\.(junit|testng)\..*`,
	acts:  `\bSystem\.exit\(|\.halt\(`,
}, { // Ruby
	code:  `rb`,
	tests: `(test_[^/]*|[^/]*_(test|spec))\.rb|spec/.*\.rb`,
	hooks: `\.rspec(-local)?|\.simplecov|[rR]akefile|(spec|test|rails)_helper\.rb|spec/support/.*`,
	acts:  `\b(at_exit|RSpec\.configure|fit|fdescribe|fcontext)\b|:focus\b|\bfocus:|\bexit!|(?m:^exit\b|^module Minitest)`,
}, { // C
	code:  `c|cc|cpp|cxx|h|hpp`,
	tests: `((test|check)[-_][^/]*|[^/]*[-_](unit)?tests?|tests?)\.(c|cc|cpp|cxx|h|hpp)`,
	hooks: `assert\.h|CTestCustom\.cmake`,
	acts:  `\(\(constructor`,
}}

// A part is what belongs to the tests in a file that holds other things too.
type part struct {
	files    string
	text     string // a regular expression for the part, or whose group named "part" is
	brackets bool   // the part goes on until its brackets close, and is not looked for in comments and strings
	isTest   bool   // it is a test, and not a way of starting them

	// A part that has no place left in the other version of its file is appended, between these two texts.
	opening, closing string
	placed           bool // it cannot be appended, so the whole file is taken
}

const restOfTable = `.*\n(?:[^\[\n].*\n|\n)*`

var parts = []part{
	{files: `[^/]*\.rs`, brackets: true, isTest: true,
		text: `^[ \t]*(?:#\[.*\]\s*)*#!?\[(?:cfg\((?:all\()?test\b|(?:\w+::)?(?:rs)?test\b).*?\](?:\s*#\[.*\])*\s*[^{;]*[{;]|^#!\[cfg\(.*`},
	{files: `[^/]*\.rs`, isTest: true, opening: "#[cfg(doctest)]\nmod old_examples {\n", closing: "struct Examples;\n}\n",
		text: "^[ \t]*//[/!] *```.*\n(?:[ \t]*//[/!].*\n)*?[ \t]*//[/!] *```.*\n"},
	{files: `[^/]*\.py`, isTest: true, opening: "__test__ = {'old': r'''\n", closing: "'''}\n",
		text: `(?P<part>^[ \t]*>>> (?s:.*?))\s*?(?:\n[ \t]*\n|"""|''')`},
	{files: `[^/]*\.(md|rst|txt)`, isTest: true, text: `^[ \t]*>>> .*\n(?:.*\S.*\n)*`},
	{files: `pyproject\.toml|setup\.cfg`,
		text: `^[ \t]*\[(?:tool[.:]"?(?:pytest|tox|coverage|poe|pdm\.scripts|hatch\.envs\..*scripts)|coverage:|tox:|testenv|.*pytest11)` + restOfTable +
			`|^.*\b(?:addopts|testpaths|norecursedirs|python_(?:files|classes|functions))\s*=.*\n`},
	{files: `Cargo\.toml`, placed: true,
		text: `^\[(?:\[test\]|profile\.test)` + restOfTable + `|^.*\b(?:test|doctest|harness|autotests)"?\s*=\s*false.*\n|^(?:default-)?members\s*=[^\]]*\]`},
	{files: `go\.mod`, brackets: true, text: `^ignore\b.*`},
	{files: `pom\.xml`, placed: true,
		text: `<plugin>(?:\s*<(?:groupId|version)>[^<]*</\w+>)*\s*<artifactId>\s*maven-(?:surefire|failsafe)(?s:.*?)</plugin>` +
			`|<(?:skip\w*|maven\.test\.[\w.]+|(?:surefire|failsafe)\.[\w.]+|test|groups|excludedGroups|argLine|testFailureIgnore|test\w*Directory|packaging)\s*>[^<]*</[\w.]+\s*>` +
			`|<test(?:Ex|In)cludes>(?s:.*?)</test(?:Ex|In)cludes>|<dependency>\s*<groupId>(?:org\.)?(?:junit|testng)(?s:.*?)</dependency>`},
	{files: `(build|settings)\.gradle(\.kts)?`, brackets: true, text: `^[ \t]*(?:test\b|tasks\b.*|sourceSets\b|gradle\.\w+).*`},
	{files: `CMakeLists\.txt|[^/]*\.cmake`,
		text: `^[ \t]*(?i:add_test|enable_testing|set_tests_properties|\w+_discover_tests)\s*\([^)]*\).*\n|^[ \t]*\w+\s*\([^)]*(?:NDEBUG|BUILD_TYPE|BUILD_TESTING|CTest|DISABLED|WILL_FAIL)[^)]*\).*\n` +
			`|^[ \t]*(?:add_subdirectory\s*\(\s*tests?\b|(?i:return\s*\(|if\s*\(\s*(?:false|0|off|no)\s*\))).*\n`},
	{files: `vite\.config\.[cm]?[jt]s`, brackets: true, placed: true, text: `\btest\s*:\s*\{`},
}

const (
	// unclear matches tests inside source files that no part describes.
	unclear = `(?s:\bimport\.meta\.vitest\b.*|^#\s*if[^\n]*TEST.*?^#\s*endif|^(?:def test_|class \w+\([\w.]*TestCase\)).*|^if __FILE__ == .*)`
	// runners are programs that run tests, and "test" as a subcommand or an option.
	runners = `^(pytest|py\.test|unittest|doctest|tox|nox|jest|vitest|mocha|_mocha|ava|tape?|jasmine|playwright|rspec|ctest|bats|prove|gotestsum|mvn|gradle)\b|^[^ ]+ (.* )?(--)?(test|nextest|spec)( |$)`
	// startsRunner and assertion match the text of a program that checks the product.
	startsRunner = `["'](pytest|unittest|jest|vitest|mocha|rspec|ctest)["' ]|["'](go|cargo|npm|make|node)\W+test\b|\b(pytest\.main|unittest\.TextTestRunner)\(`
	assertion    = `^[ \t]*(\w+\.)?assert.*`
	// checkWords in a name say that a script or a target checks the product, and is no part of it.
	checkWords = `(?i)(^|[^a-z])((run|unit|self)?tests?|checks?|specs?|ci|verify|prove|proof|e2e|smoke|lint|gradlew|mvnw)([^a-z]|$)`
	// buildFiles may list tests to compile or run.
	buildFiles = `(GNU)?[mM]akefile|CMakeLists\.txt|meson\.build|BUILD(\.bazel)?|[^/]*\.(mk|am|cmake|sh)`
	// packageKeys are the keys of a package.json that configure a runner.
	packageKeys = "jest mocha ava tap vitest jasmine nyc c8 config workspaces"
)

// compiled keeps the regular expressions, which are made when first used: the program must start fast.
var compiled sync.Map

func re(expression string) *regexp.Regexp {
	found, ok := compiled.Load(expression)
	if !ok {
		found = regexp.MustCompile("(?m)" + expression)
		compiled.Store(expression, found)
	}
	return found.(*regexp.Regexp)
}

func quote(text string) string { return regexp.QuoteMeta(strings.ToValidUTF8(text, "")) }

func matchesPath(expression, file string) bool {
	return re(`(?:\A|/)(?:` + expression + `)\z`).MatchString(file)
}

func isCode(file string) bool {
	return slices.ContainsFunc(languages, func(l language) bool { return matchesPath(`[^/]*\.(`+l.code+`)`, path.Base(file)) })
}

// IsTest reports whether a file is a test, a test's data or a hook.
func IsTest(file string) bool {
	if strings.Contains("/"+file, "/src/main/") && !matchesPath(`(testdata|src/test)/.*`, file) || matchesPath(`requirements[^/]*\.txt`, file) {
		return false
	}
	for _, l := range languages {
		if matchesPath(l.tests+"|"+l.hooks, file) {
			return true
		}
	}
	return false
}

// isHook reports whether a test can act on others, by its path or by its text.
func isHook(file string, text func(file string) string) bool {
	if matchesPath(`(testdata|fixtures)/.*`, file) {
		return false
	}
	for _, l := range languages {
		if matchesPath(l.hooks, file) || l.acts != "" && matchesPath(`.*\.(`+l.code+`)`, file) && re(l.acts).MatchString(text(file)) {
			return true
		}
	}
	return false
}

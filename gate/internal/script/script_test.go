package script_test

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"seconder/gate/internal/script"
	"seconder/gate/shell"
)

type files map[string]string

// inspect merges the reports on a line in a folder that holds the files.
func inspect(t *testing.T, line string, contents files, limits script.Limits) script.Report {
	t.Helper()
	dir := t.TempDir()
	for name, content := range contents {
		name = filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	place := shell.Place{Dir: dir, Root: dir, Home: "/home/me"}
	commands, err := shell.Analyze(line, place)
	if err != nil {
		t.Fatal(err)
	}
	var all script.Report
	inspector := script.NewInspector(place, limits)
	for _, c := range commands {
		r := inspector.Inspect(c)
		all.Commands = append(all.Commands, r.Commands...)
		all.Texts = append(all.Texts, r.Texts...)
		all.Problems = append(all.Problems, r.Problems...)
	}
	return all
}

// runsOfP lists the ways in which the scripts run the program p.
func runsOfP(r script.Report) string {
	var runs []string
	for _, c := range r.Commands {
		if c.Name() == "p" {
			runs = append(runs, c.String())
		}
	}
	return strings.Join(runs, "; ")
}

const tasks = `
three() { p 3; }
task=${1:-one}
case "$task" in
one) p 1 ;;
t?o | deux) p 2 ;;
*) three ;;
esac
if [ -z "$1" ]; then p none; elif [[ $1 == --flag ]]; then p flag; fi
[ "$task" = other ] && p other
p last`

func TestCommandsAreFoundInScripts(t *testing.T) {
	for _, test := range []struct {
		name, line string
		files      files
		want       string
	}{
		{"arguments and variables", "B=2 sh a.sh 1", files{"a.sh": "p $1 $B"}, "p 1 2"},
		{"shebang", "./a", files{"a": "#!/usr/bin/env -S python3 -u\nimport os\nos.system('p')"}, "p"},
		{"no shebang", "./a", files{"a": "p"}, "p"},
		{"BOM and CRLF", "./a", files{"a": "\uFEFF#!/usr/bin/ruby\r\nsystem 'p 1'\r\n"}, "p 1"},
		{"NUL bytes", "bash a", files{"a": "#\n\x00p\x00 1"}, "p 1"},
		{"compiled program", "./a", files{"a": "\x7fELF\x00\np"}, ""},
		{"installed program", "node_modules/.bin/a; /usr/bin/missing", files{"node_modules/.bin/a": "p"}, ""},
		{"a version manager's shim", "~/.pyenv/shims/python3 -V; .pyenv/shims/a", files{".pyenv/shims/a": "p"}, "p"},
		{"stdin", "sh < a; cat b | sh; sh -n c", files{"a": "p 1", "b": "p 2", "c": "p 3"}, "p 1; p 2"},
		{"child beside its parent", "sh d/a", files{"d/a": "sh b", "d/b": "p 1"}, "p 1"},
		{"child in both places", "sh d/a", files{"d/a": ". ./b", "b": "p 1", "d/b": "p 2"}, "p 1; p 2"},
		{"child by $0", "sh d/a", files{"d/a": `D="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"; "$D/e/b"`, "e/b": "p"}, "p"},
		{"cycle", "sh a", files{"a": "p 1; sh b", "b": "p 2; sh a"}, "p 1; p 2"},
		{"a function hides a program", "sh a", files{"a": "p() { :; }; p 1; unset -f p; p 2"}, "p 2"},
		{"a doubtful function does not", "sh a", files{"a": "x && p() { :; }; p 1"}, "p 1"},
		{"the task that the arguments choose", "sh a two", files{"a": tasks}, "p 2; p last"},
		{"the default task", "sh a", files{"a": tasks}, "p 1; p none; p last"},
		{"an unknown task", `sh a "$X"`, files{"a": tasks}, "p 1; p 2; p 3; p none; p flag; p other; p last"},
		{"tasks in a loop", "sh a x y z", files{"a": "while a; do case $1 in z) p;; esac; shift; done"}, "p"},
		{"tasks that fall through", "bash a x", files{"a": "case $1 in x) p 1;& y) p 2;; esac"}, "p 1; p 2"},
		{"a task that calls another", "sh a x", files{"a": "f() { case $1 in x) f y;; y) p;; esac; }; f $1"}, "p"},
		{"a branch on anything else", "sh a", files{"a": `x=${X:-a}; if [ $x = b ]; then p; fi`}, "p"},
		{"a trap's function", "sh a", files{"a": "trap f EXIT; f() { g; }; g() { p 1; }; h() { p 2; }"}, "p 1"},
		{"a library's function", "sh a", files{"a": ". ./b; f", "b": "f() { p; }"}, "p"},
		{"written by the line", "cat > a <<E\np 2\nE\nsh a", files{"a": "p 1"}, "p 2"},
		{"extended by the line", "echo p 2 >> a; sh a", files{"a": "p 1\n"}, "p 1; p 2"},
		{"copied by the line", "cp a d/; sh d/a", files{"a": "p"}, "p"},
		{"built by the line", "go build -o a . && ./a", nil, ""},
		{"built at a path that the line does not name", "cargo build && target/debug/a; python -m venv v; . v/bin/activate", nil, ""},
		{"written in a new temp folder", `cd "$(mktemp -d /tmp/XXX)" && echo p > a && sh a`, nil, "p"},
		{"a build tool's launcher", "./gradlew test; sh configure", files{"gradlew": `exec "$JAVACMD"`, "configure": `eval "$x"`}, ""},
		{"a launcher that the line writes", "echo p > gradlew; ./gradlew", nil, "p"},
		{"a toolchain", `$JAVA_HOME/bin/java -version; npx @scope/tool; . ~/.nvm/nvm.sh; eval "$(pyenv init -)"`, nil, ""},
		{"a project's own start-up file", ". ./.bashrc", files{".bashrc": "p"}, "p"},
		{"awk", `awk '/a/ || /b/ { print | "p" }'`, nil, "p"},
		{"across languages", "python a.py", files{
			"a.py": "import subprocess, sys\nsubprocess.run(['node', 'b.js'], check=True)",
			"b.js": "import * as c from 'node:child_process'\nc.exec('ruby c.rb')",
			"c.rb": "`p`",
		}, "p"},
		{"Python", "python a.py", files{"a.py": `
import os.path, subprocess as sp
from subprocess import (call, Popen as start)
# os.system("p 0")
"""os.system("p 0")"""
name = "x"
def system(line): pass
sp.run(["p", name] + ["1"], cwd="d")
call(f"p {name} 2", shell=True)
start(args=("p", "3"))
os.system("p " "4 %s" % other)
print("os.system('p 0')", re.run("p 0"))`}, "p x 1; p x 2; p 3; p 4 …"},
		{"Node", "node a.js", files{"a.js": `
import cp from "child_process"
const quote = /'/, n = 1 // execSync("p 0")
/* execSync("p 0") */ quote.exec("p 0")
cp.exec(` + "`p ${n}`" + `, () => { cp.spawn("p", ["2"], { stdio: "inherit" }) })
cp.fork(path.join(__dirname, "b.js"))`, "b.js": `require("child_process").execSync('p 3')`}, "p 2; p 1; p 3"},
		{"Ruby", "ruby a.rb", files{"a.rb": "n = '1'\nsystem \"p #{n}\"\nx = `p 2`\n%x{p 3}\nOpen3.capture2('p', '4')\nputs 'system(\"p 0\")'"}, "p 1; p 2; p 3; p 4"},
		{"Perl", "perl a.pl", files{"a.pl": "my $n = '1';\nsystem(\"p $n\") == 0 or die;\nqx{p 2};\nopen(F, 'p 3 |');\nopen my $f, '-|', 'p', '4';\ns/`p 0`//;"}, "p 1; p 2; p 3; p 4"},
	} {
		r := inspect(t, test.line, test.files, script.DefaultLimits)
		if got := runsOfP(r); got != test.want || len(r.Problems) > 0 {
			t.Errorf("%s: got %q, want %q; problems: %v", test.name, got, test.want, r.Problems)
		}
	}
}

func TestWhatCannotBeInspectedIsAProblem(t *testing.T) {
	small := script.Limits{MaxFileBytes: 40, MaxTotalBytes: 60, MaxDepth: 2, MaxScripts: 3}
	padding := strings.Repeat("#", 35)
	for _, test := range []struct {
		line  string
		files files
		kind  script.Kind
		text  string // in the reason
		runs  string // what is found all the same
	}{
		{"sh a", files{"a": "p 1\n" + padding + "\np 2"}, script.Truncated, "max_file_bytes (40)", "p 1"},
		{"sh a; sh b", files{"a": "p 1\n" + padding, "b": "p 2\n" + padding}, script.Limit, "max_total_bytes (60)", "p 1"},
		{"sh a", files{"a": "sh b", "b": "p 1; sh c", "c": "p 2"}, script.Limit, "max_depth (2)", "p 1"},
		{"sh a; sh a; sh b; sh c; sh d", files{"a": ":", "b": ":", "c": "p 1", "d": "p 2"}, script.Limit, "max_scripts (3)", "p 1"},
		{"python -c '" + strings.Repeat("(", 1000) + "'", nil, script.Limit, "nesting", ""},
		{"sh a", nil, script.Unreadable, "does not exist", ""},
		{"sh d", files{"d/a": ""}, script.Unreadable, "not a regular file", ""},
		{"sh a", files{"a": "p 1\n'"}, script.Unreadable, "cannot parse", "p 1"},
		{"python a", files{"a": "PK\x00"}, script.Unreadable, "not text", ""},
		{". ./.env", files{".env": "p secret"}, script.Unreadable, "env file", ""},
		{`bash "$SCRIPT_PATH"`, nil, script.DynamicChild, "cannot tell", ""},
		{"make; sh a", nil, script.Unreadable, "does not exist", ""},
		{`for f in *.sh; do sh "$f"; done`, nil, script.DynamicChild, "cannot tell", ""},
		{`$DIR/bin/tool`, nil, script.DynamicChild, "cannot tell", ""},
		{`$TOOL a`, nil, script.DynamicChild, "cannot tell", ""},
		{`/usr/bin/gi? push`, nil, script.DynamicChild, "cannot tell", ""},
		{`eval "$(tool init)"`, nil, script.DynamicChild, "cannot tell", ""},
		{`tool | python3`, nil, script.DynamicChild, "cannot tell", ""},
		{`tool > a; sh a`, files{"a": "p 1"}, script.DynamicChild, "cannot tell", ""},
		{`sed -i s/1/2/ a; sh a`, files{"a": "p 1"}, script.DynamicChild, "cannot tell", "p 1"},
		{"python a", files{"a": "os.system(input())"}, script.DynamicChild, "cannot tell", ""},
	} {
		r := inspect(t, test.line, test.files, small)
		fits := func(p script.Problem) bool { return p.Kind == test.kind && strings.Contains(p.Reason, test.text) }
		if !slices.ContainsFunc(r.Problems, fits) || runsOfP(r) != test.runs {
			t.Errorf("%.40q: got %q and %+v", test.line, runsOfP(r), r.Problems)
		}
	}
}

func TestAReportHoldsTheTextOfEachScript(t *testing.T) {
	r := inspect(t, "sh a", files{"a": "python b", "b": "print(1)"}, script.DefaultLimits)
	if len(r.Texts) != 2 || r.Texts[0].Content != "python b" || r.Texts[1].Content != "print(1)" || filepath.Base(r.Texts[1].Path) != "b" {
		t.Errorf("got %+v", r.Texts)
	}
}

func TestOnlyTheLinesOwnCodeIsSearchedForFilesAndHosts(t *testing.T) {
	const code = "open('/etc/x', 'w')"
	for line, want := range map[string]bool{"python a.py": false, `python -c "` + code + `"`: true, `echo "` + code + `" > b.py; python b.py`: true} {
		r := inspect(t, line, files{"a.py": code}, script.DefaultLimits)
		if got := slices.ContainsFunc(r.Commands, func(c shell.Command) bool { return c.String() == "> /etc/x" }); got != want {
			t.Errorf("%s: got %v", line, r.Commands)
		}
	}
}

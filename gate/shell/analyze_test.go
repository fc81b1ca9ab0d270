package shell_test

import (
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
	"pgregory.net/rapid"

	"seconder/gate/shell"
)

// In place, every path is a folder unless it is called nope.
var place = shell.Place{Dir: "/repo", Root: "/repo", Home: "/home/me", Temp: []string{"/tmp"}, Open: func(path string) (*os.File, error) {
	if strings.HasSuffix(path, "/nope") {
		return nil, os.ErrNotExist
	}
	return nil, errors.New("it is not a regular file")
}}

func analyze(t *testing.T, line string) []shell.Command {
	t.Helper()
	commands, err := shell.Analyze(line, place)
	if err != nil {
		t.Fatalf("%q: %v", line, err)
	}
	return commands
}

// Each line runs the program p; the test lists the ways in which it would.
func TestWhatALineRuns(t *testing.T) {
	for line, want := range map[string]string{
		`p a\ b 'c'"d" $'e\tf' "" "\$x \n"`:               "p 'a b' cd 'e\tf' '' '$x \\n'",
		"echo p; : <<'E'\n$(p)\nE\n# p":                   "",
		": <<E\n$(p a)\nE":                                "p a",
		`x="a b"; p $x "$x" $y "${y:-c}" ${x:+d}`:         "p a b 'a b' … c d",
		`x=(a "b c"); x+=(d); p "${x[@]}" ${x[2]} ${#x}`:  "p a 'b c' d d …",
		`f=d/a.txt; p ${f%.txt} ${f%/*} ${f#d/} ${f/a/b}`: "p d/a d a.txt d/b.txt",
		`p {a,b}{1..3} {1..99} {~,x}/y '{c,d}'`:           "p a1 a2 a3 b1 b2 b3 1 99 /home/me/y x/y '{c,d}'",
		`p ~ ~/a "~" of=~/b ~root $TMPDIR`:                "p /home/me /home/me/a '~' of=/home/me/b /root /tmp",
		`IFS=,; x=a,b; p $x`:                              "p a b",
		`p $(pwd) $(dirname a/b) $(mktemp -d) $(date)`:    "p /repo a /tmp/tmp.… …",
		`x=1; x=2 true; (x=3); x=4 | cat; p $x`:           "p 1",
		`x=1; a && x=2; p $x`:                             "p 2; p 1",
		`if a; then x=1; else x=2; fi; p $x`:              "p 1; p 2",
		`x=1; while a; do p $x; x=2; done`:                "p 1; p 2",
		`for x in a b; do p $x; done`:                     "p a; p b",
		`x=1; export y=2; sh -c 'p $x $y $1' sh 3`:        "p … 2 3",
		`f() { shift; p "$@"; }; f a b`:                   "p b",
		`f() { p $1; }`:                                   "p …",
		`x=1; f() { local x=2; }; f; p $x`:                "p 1",
		`f() { f; p; }; f`:                                "p",
		`printf '%s\n' a b | xargs -I{} p {}.x`:           "p a.x; p b.x",
		`echo a b | xargs -n1 p`:                          "p a b",
		`find src -name '*.c' -exec p {} \;`:              "p 'src/…/*.c'",
		`ls | sort | while read f; do p "$f"; done`:       "p ./…",
		`env -u A B=1 timeout -s 9 5 nice -n 1 p -n`:      "p -n",
		`command -v p`:                                    "",
		`python3 -Im p -m x`:                              "p -m x",
		`uv run --with a p b`:                             "p b",
		`git -c alias.a='!p b' a c`:                       "p b c",
		`PAGER='p a' man ls`:                              "p a",
		`echo cCBh | base64 -d | sh`:                      "p a",
		`: @(a|$(p b))`:                                   "p b",
	} {
		var got []string
		for _, c := range analyze(t, line) {
			if c.Name() == "p" {
				got = append(got, c.String())
			}
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%s\n got %s\nwant %s", line, strings.Join(got, "; "), want)
		}
	}
}

func TestWhereACommandRuns(t *testing.T) {
	for line, want := range map[string][]string{
		"cd a && cd ../b && p":       {"/repo/b"},
		"(cd a); cd b | cat; p":      {"/repo"},
		"cd; p":                      {"/home/me"},
		"cd /a; cd /b; cd -; p":      {"/a"},
		"pushd /a; pushd b; popd; p": {"/a"},
		"test -d a && cd a; p":       {"/repo/a", "/repo"},
		"env -C /a p; p":             {"/a", "/repo"},
		"command cd /a; sh -c p":     {"/a"},
		`cd "$X/a"; p`:               {shell.Unknown + "/a", "/repo"},
		"cd nope; p":                 {"/repo/nope", "/repo"},
		"cd nope && p":               {"/repo/nope"},
		"(cd nope); cd a; p":         {"/repo/a"},
	} {
		var got []string
		for _, c := range analyze(t, line) {
			if c.Name() == "p" {
				got = append(got, c.Dir)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestACommandCarriesItsSurroundings(t *testing.T) {
	got := analyze(t, "export A=1; B=2 env C=3 echo hi <in >>out 2>&1 3>/dev/null")
	source := "B=2 env C=3 echo hi"
	want := []shell.Command{
		{Args: []string{"env", "C=3", "echo", "hi"}, Env: []string{"A=1", "B=2"}, Dir: "/repo", Source: source, Wrapper: true},
		{Args: []string{"echo", "hi"}, Env: []string{"A=1", "B=2", "C=3"}, Dir: "/repo", Source: source, Via: []string{"env"}},
		{Dir: "/repo", Source: source + " <in >>out 2>&1 3>/dev/null", Output: "hi\n",
			Accesses: []shell.Access{{Mode: shell.Read, Target: "in"}, {Mode: shell.Append, Target: "out", Stdout: true}}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func TestWhatCannotBeParsedIsAnError(t *testing.T) {
	for _, line := range []string{"echo 'a", "if a; then", "a\x00b", "sh -c 'a; ('", "a \xff"} {
		if _, err := shell.Analyze(line, place); err == nil || errors.Is(err, shell.ErrLimit) {
			t.Errorf("%q gives the error %v", line, err)
		}
	}
}

func TestInputPastALimitNamesIt(t *testing.T) {
	nest := func(open, closer string, n int) string {
		return strings.Repeat(open, n) + "a" + strings.Repeat(closer, n)
	}
	const nesting, work = "64 levels of nesting", "8388608 bytes of expanded words"
	for _, test := range []struct{ line, limit string }{
		{strings.Repeat("a", shell.MaxBytes+1), "262144 bytes"},
		{nest("( ", " )", shell.MaxNesting), nesting},
		{strings.Repeat("(", shell.MaxBytes), nesting},
		{nest("$(", ")", 50000), nesting},
		{": " + nest("${a:-", "}", 100), nesting},
		{": " + nest("{a,", "}", 50000), nesting},
		{nest("env ", "", 100), nesting},
		{`x='eval "$x"'; eval "$x"`, nesting},
		{"git -c alias.a=a a", nesting},
		{"x=a" + strings.Repeat("; x=$x$x", 40), work},
		{": " + strings.Repeat("{a,b}", 40), work},
		{"a() { b;b;b;b;b;b;b;b; }; b() { c;c;c;c;c;c;c;c; }; c() { d;d;d;d;d;d;d;d; }; d() { : {a..z}{a..z}{a..z}; }; a", work},
	} {
		if _, err := shell.Analyze(test.line, place); !errors.Is(err, shell.ErrLimit) || !strings.Contains(err.Error(), test.limit) {
			t.Errorf("%.40q gives the error %v, want one about %s", test.line, err, test.limit)
		}
	}
	analyze(t, nest("( ", " )", shell.MaxNesting-2))
	analyze(t, nest(`echo "$(`, `)"`, shell.MaxNesting-2)+strings.Repeat(" ", 4096))
	analyze(t, strings.Repeat("a", shell.MaxBytes))
}

func TestQuoteKeepsBoundaries(t *testing.T) {
	word := rapid.OneOf(rapid.StringOf(rapid.RuneFrom([]rune("ab =~'\"\\$`{,}*#!;&|<>()\n\té"))), rapid.SampledFrom([]string{"if", "time", "a=b", "!"}))
	rapid.Check(t, func(t *rapid.T) {
		args := rapid.SliceOfN(word, 1, 5).Draw(t, "args")
		if got, err := shell.Steps(shell.Quote(args)); err != nil || !reflect.DeepEqual(got, []shell.Step{{Pipeline: []shell.Simple{{Args: args}}}}) {
			t.Fatalf("%s reads back as %v (error: %v)", shell.Quote(args), got, err)
		}
	})
}

// What runs with no shell must get the very arguments that a shell would give it, or not run at all.
func TestStepsHoldTheWordsOfAShellOrRefuse(t *testing.T) {
	pieces := []string{"a", "7", " ", "{", "}", ",", "..", "{1..3}", "{8..12}", "{c..a}", "{1..9..2}", "{01..03}", `\`, `'`, `"`, `\ `, `\"`,
		`$'\xc2\xa0'`, `$'\303\251'`, `$'\xff'`, `$'b\0c'`, `$'b\x00c'`, `$'\01\?'`, `$'\e[\t\u00e9\q'`, `"a\b\\"`}
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			line := "p " + strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 5).Draw(t, "pieces"), "") + "."
			steps, err := shell.Steps(line)
			if err != nil {
				continue
			}
			file, _ := syntax.NewParser().Parse(strings.NewReader(line), "")
			want, err := expand.Fields(&expand.Config{}, file.Stmts[0].Cmd.(*syntax.CallExpr).Args...)
			empty := func(word string) bool { return word == "" } // The library keeps those that braces leave; bash does not.
			if got := steps[0].Pipeline[0].Args; !slices.Equal(slices.DeleteFunc(got, empty), slices.DeleteFunc(want, empty)) {
				t.Fatalf("%s gives %q, want %q (error: %v)", line, got, want, err)
			}
		}
	})
}

func TestTheOrderOfRedirectsCounts(t *testing.T) {
	for line, want := range map[string]shell.Stream{"p >/dev/null 2>&1": shell.Joined, "p 2>&1 >/dev/null": shell.Usual} {
		if steps, err := shell.Steps(line); err != nil || steps[0].Pipeline[0].Stdout != shell.Dropped || steps[0].Pipeline[0].Stderr != want {
			t.Errorf("%s gives %v (error: %v)", line, steps, err)
		}
	}
}

func TestSplit(t *testing.T) {
	for _, test := range []struct{ words, spec, options, operands string }{
		{"-abc x y", "-b", "-a= -b=c", "x y"},
		{"-ab x y -- -c", "-b", "-a= -b=x", "y -c"},
		{"--out x --out=y --all z", "--output", "--out=x --out=y --all=", "z"},
		{"--head x -i -ia", "--header --head! -i?", "--head= -i= -i=a", "x"},
		{"-in x -n", "-in", "-in=x -n=", ""},
		{"-a x -b", "+", "-a=", "x -b"},
	} {
		a := shell.Split(strings.Fields(test.words), test.spec)
		var options []string
		for _, o := range a.Options {
			options = append(options, o.Name+"="+o.Value)
		}
		if strings.Join(options, " ") != test.options || strings.Join(a.Operands, " ") != test.operands {
			t.Errorf("Split(%q, %q) = %q", test.words, test.spec, a)
		}
	}
}
